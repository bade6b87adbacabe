// A short campaign, and then the proof that its checker bites: each of its records is doctored, and must be objected to.
import { beforeAll, expect, test } from "vitest";
import { Campaign } from "./campaign.ts";
import { check, PROMISES } from "./checker/check.ts";
import { FORGERIES } from "./forgeries.ts";
import { Tally } from "./tally.ts";

const KILLS = 20;
/** Whether a kill meets a given case is up to the scheduler, so the campaign goes on until all have been met. */
const MOST_ROUNDS = 8;
const FEWEST_ROUNDS = 2;
/** These come less than once a round, so only a long campaign can count on them. */
const RARE = ["Undos", "… stopped for eating memory"];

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
}, 600_000);

test("no promise is broken", () => {
  expect(tally.violations).toEqual([]);
});

test("every case that the campaign is for has happened", () => {
  expect(gaps()).toEqual([]);
});

test("every promise has a forgery", () => {
  expect([...new Set(FORGERIES.map(([promise]) => promise))]).toEqual(Object.keys(PROMISES));
});

test.each(FORGERIES)("%s objects to %s", (promise, _, objection, forge) => {
  const forged = records
    .values()
    .map((record) => structuredClone(record))
    .find((record) => forge(record) !== false);
  expect(check(forged)[promise].violations.join("\n")).toMatch(objection);
});
