// Runs a short campaign. Then tests the checker itself, which must object to each forged copy of the records.
import { beforeAll, expect, test } from "vitest";
import { Campaign } from "./campaign.ts";
import { killsAt } from "./checker/cases.ts";
import { check, PROMISES } from "./checker/check.ts";
import { FORGERIES } from "./forgeries/all.ts";
import { SUBJECTS } from "./subjects/all.ts";
import { Tally } from "./tally.ts";

/** Enough for each card of the killer's deck to be taken once. */
const KILLS = 32;
const ROUNDS_WITH_KILLS = 2;
/** While a case is missing, or a forgery has had nothing to change, rounds of this many plans and no kills follow. */
const CALM_PLANS = 60;
const MOST_CALM_ROUNDS = 30;

/** These need a kill to fall just so, or occur less than about once in a calm round. Only a long campaign requires them. */
const RARE = [
  "… that left an apply or undo half done",
  "… that cut off the taking back of one",
  "… `unknown` after a kill of a host",
  "… stopped for eating memory",
  "Refusals at the daily cap",
  "Calls decided after a restart",
  "Calls that asked again for a changed tool",
  "… of a plan's earlier apply",
  "… before a half-done one was taken back",
  "… after a merge",
  "… over new text that the agent had read",
  ...SUBJECTS.flatMap(({ rare, aims }) => [...rare, ...aims.map(killsAt)]),
];

const tally = new Tally();
/** What the checker has said to each forgery, by its title. */
const objections = new Map();
const gaps = () => tally.gaps.filter((gap) => !RARE.includes(gap));
const uncaught = () =>
  FORGERIES.filter(([, title, objection]) => !objection.test(objections.get(title) ?? ""));

function forgeFrom(record) {
  const absent = SUBJECTS.filter(({ name }) => !(name in record)).flatMap(({ forgeries }) => forgeries);
  for (const [promise, title, , forge] of uncaught().filter((it) => !absent.includes(it))) {
    const forged = structuredClone(record);
    if (forge(forged) !== false)
      objections.set(title, check(forged, [promise])[promise].violations.join("\n"));
  }
}

function needsRound(round) {
  if (tally.violations.length > 0 || round === ROUNDS_WITH_KILLS + MOST_CALM_ROUNDS) return false;
  return round < ROUNDS_WITH_KILLS || gaps().length + uncaught().length > 0;
}

beforeAll(async () => {
  const campaign = new Campaign(1);
  try {
    for (let round = 0; needsRound(round); round++) {
      const record = await (round < ROUNDS_WITH_KILLS
        ? campaign.play(KILLS)
        : campaign.playCalmly(CALM_PLANS));
      tally.add(record);
      if (tally.violations.length > 0) campaign.keep(record);
      forgeFrom(record);
    }
  } finally {
    await campaign.stop();
    if (tally.violations.length === 0) campaign.remove();
    else console.error(`All is kept in ${campaign.folder}`);
  }
}, 1_800_000);

test("no promise is broken", () => {
  expect(tally.violations).toEqual([]);
});

test("every case that the campaign is for has happened", () => {
  expect(gaps()).toEqual([]);
});

test("every promise has a forgery", () => {
  expect([...new Set(FORGERIES.map(([promise]) => promise))].sort()).toEqual(Object.keys(PROMISES));
});

test("no two forgeries share a title", () => {
  expect(new Set(FORGERIES.map(([, title]) => title)).size).toBe(FORGERIES.length);
});

test.each(FORGERIES)("%s objects to %s", (_, title, objection) => {
  expect(objections.get(title) ?? "no round had anything for it to change").toMatch(objection);
});
