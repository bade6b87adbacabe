// Runs a short campaign. Then tests the checker itself, which must object to each forged copy of the records.
import { beforeAll, expect, test } from "vitest";
import { Campaign } from "./campaign.ts";
import { check, PROMISES } from "./checker/check.ts";
import { FORGERIES } from "./forgeries/all.ts";
import { SUBJECTS } from "./subjects/all.ts";
import { Tally } from "./tally.ts";

/** Enough for each of the killer's aims to be taken once. */
const KILLS = 24;
/**
 * Timing decides which cases the kills hit, so rounds are added, up to this many, until all have occurred.
 */
const MOST_ROUNDS = 8;
const FEWEST_ROUNDS = 2;
/** These cases occur less than once a round, so a short campaign does not require them. */
const RARE = [
  "Undos",
  "… of a plan's earlier apply",
  "… after a merge",
  "… stopped for eating memory",
  ...SUBJECTS.flatMap(({ rare }) => rare),
];

const records = [];
const tally = new Tally();
const gaps = () => tally.gaps.filter((gap) => !RARE.includes(gap));
const needsMore = () => records.length < FEWEST_ROUNDS || (gaps().length > 0 && records.length < MOST_ROUNDS);

beforeAll(async () => {
  const campaign = new Campaign(1);
  try {
    do {
      records.push(await campaign.play(KILLS));
      tally.add(records.at(-1));
    } while (tally.violations.length === 0 && needsMore());
  } finally {
    await campaign.stop();
    campaign.remove();
  }
}, 1_200_000);

test("no promise is broken", () => {
  expect(tally.violations).toEqual([]);
});

test("every case that the campaign is for has happened", () => {
  expect(gaps()).toEqual([]);
});

test("every promise has a forgery", () => {
  expect([...new Set(FORGERIES.map(([promise]) => promise))].sort()).toEqual(Object.keys(PROMISES));
});

test.each(FORGERIES)("%s objects to %s", (promise, _, objection, forge) => {
  const forged = records
    .values()
    .map((record) => structuredClone(record))
    .find((record) => forge(record) !== false);
  expect(check(forged, [promise])[promise].violations.join("\n")).toMatch(objection);
});
