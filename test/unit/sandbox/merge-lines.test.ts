import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import mergeLines from "../../../sandbox/files/merge/lines.ts";
import { markersFor } from "../../../sandbox/files/merge/markers.ts";
import { scratch } from "../../support/system.ts";

const LINES = 14;
const OVERLAP = /<{7} plan: f\r?\n(.*?)={7}\r?\n(.*?)>{7} workspace: f\r?\n/gs;

/** What one side makes of a line. No two lines of a text are equal, so there is one shortest diff. */
const edit = fc.oneof(
  { weight: 12, arbitrary: fc.constant(["#"]) },
  fc.constantFrom([], ["#x"], ["#y"], ["#", "#z"], ["#\xe9", "#"]),
);
const side = fc.record({
  edits: fc.array(edit, { minLength: LINES, maxLength: LINES }),
  isEnded: fc.constantFrom(true, true, true, false),
});

function textOf({ edits, isEnded }, newline) {
  const lines = edits.flatMap((made, at) => made.map((line) => line.replace("#", `line ${at}`)));
  return lines.join(newline) + (isEnded ? newline : "");
}

test("texts are merged as git merges them", () => {
  const folder = scratch();
  const outcomes = new Set();
  const agreesWithGit = (plans, users, isEnded, newline) => {
    const [base, plan, user] = [{ edits: Array(LINES).fill(["#"]), isEnded }, plans, users].map((it) =>
      textOf(it, newline),
    );
    for (const [name, text] of Object.entries({ base, plan, user }))
      writeFileSync(join(folder, name), text, "latin1");
    const git = (...flags) =>
      spawnSync("git", ["merge-file", "-p", ...flags, "plan", "base", "user"], {
        cwd: folder,
        encoding: "latin1",
      });
    const { text, hasOverlap } = mergeLines({ base, plan, user, markers: markersFor("f") });
    const gits = git("-L", "plan: f", "-L", "base", "-L", "workspace: f");
    outcomes.add(hasOverlap);
    expect(hasOverlap).toBe(gits.status > 0);
    // git may draw an overlap wider, so the texts are compared with each side's lines taken.
    for (const taken of ["$1", "$2"])
      expect(text.replace(OVERLAP, taken)).toBe(gits.stdout.replace(OVERLAP, taken));
  };
  fc.assert(
    fc.property(side, side, fc.constantFrom(true, true, false), fc.constantFrom("\n", "\r\n"), agreesWithGit),
    {
      seed: Number(process.env.SEED ?? 1),
      numRuns: Number(process.env.RUNS ?? 300),
    },
  );
  expect(outcomes.size).toBe(2);
});
