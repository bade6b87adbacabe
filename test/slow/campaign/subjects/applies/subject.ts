// Further kinds of apply. The common check of P6 compares each look at the project with its model.
import { turnsByWay } from "../../checker/findings.ts";
import { doctor, wrongFinding } from "../../forgeries/edits.ts";
import { AIMS, act, WAY_NAMES } from "./actor.ts";
import { fileOf, textOf } from "./project.ts";

/** A whole forgery, in which the project has `entry` at `path` after `what`. */
const wrongFile = (title, what, path, entry) => [
  "P6",
  title,
  new RegExp(RegExp.escape(`${what}, ${path} is ${entry ?? "missing"}`)),
  doctor(
    ({ looks }) => looks,
    (look) => look.what === `the project after ${what}`,
    (look) => Object.assign(look, { found: { ...look.found, [path]: entry } }),
  ),
];

export const APPLIES = {
  name: "applies",
  newRecord: () => ({}),
  act,
  aims: AIMS,
  checks: {},
  cases: (facts) => turnsByWay(facts, "Applies in a project with ignored files", WAY_NAMES),
  rare: [],
  forgeries: [
    wrongFile(
      "an ignored file that was not skipped",
      "an apply without ignored files, done",
      ".env",
      fileOf("setting"),
    ),
    wrongFile(
      "a named file that was skipped",
      "an apply that names an ignored file, done",
      ".env",
      undefined,
    ),
    wrongFile("an undo that left a file", "an undo by number, done", ".env", fileOf("setting")),
    wrongFile(
      "a merge that lost the person's line",
      "an apply of merged texts, done",
      "notes",
      fileOf(textOf("agent", "old")),
    ),
    wrongFile("a merge that changed the workspace", "a merge", "notes", fileOf(textOf("agent", "person"))),
    wrongFile(
      "changes that nobody was shown",
      "the approval of outdated changes",
      "src/made",
      fileOf("made"),
    ),
    wrongFile("half of a batch's apply", "two applies that were approved at once", "notes", undefined),
    wrongFile(
      "an ignored file on a branch",
      "uncommitted work's apply as a branch, done",
      "branch work:.env",
      "setting",
    ),
    wrongFinding("P6", "the answer to an apply with a conflict", undefined),
    wrongFinding("P6", "the answer to an apply with an outdated digest", undefined),
    wrongFinding("P6", "the answer to an undo with an earlier apply's number", undefined),
  ],
};
