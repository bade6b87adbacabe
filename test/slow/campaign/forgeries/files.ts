// Forgeries that break P6.
import { wordsIn } from "../driver/person.ts";
import { isUnreadable } from "../driver/trees.ts";
import { aSuccessOf, doctor } from "./edits.ts";

const aLook = (pattern, change) =>
  doctor(
    ({ looks }) => looks,
    ({ what, found }) => pattern.test(what) && Object.keys(found).length > 0,
    change,
  );

const dropFirst = (look) =>
  Object.assign(look, { found: Object.fromEntries(Object.entries(look.found).slice(1)) });

const aMerge = (change) =>
  doctor(
    ({ merges }) => merges,
    ({ outcome }) => outcome === "done",
    change,
  );

/**
 * Makes a forgery that changes an apply in a shared workspace, during which the person did nothing. `change`
 * also gets the path of a file that the apply replaced.
 */
const aSharedApply = (change) => (record) => {
  const replacedIn = ({ files }) => files.find((file) => file.change === "modified")?.path;
  return doctor(
    ({ sharedTransfers }) => sharedTransfers,
    (transfer) =>
      transfer.state === "applied" &&
      transfer.goal === "applied" &&
      transfer.acts.length === 0 &&
      transfer.movedTo.length === 0 &&
      replacedIn(transfer),
    (transfer) => change(transfer, replacedIn(transfer)),
  )(record);
};

/** A word that is in no record, since the person never writes this many. */
const NEW_WORD = "person-999999,";

/** The person has added a word to the file, which the agent has not read and the apply then overwrites. */
const editUnseen = (transfer, path) => {
  transfer.before = { ...transfer.before, [path]: transfer.before[path] + NEW_WORD };
  transfer.approved = undefined;
};

const marked = (path) => [{ path, changed_by_user: true }];

export const FILES = [
  ["P6", "half an apply", /is missing/, aLook(/after an apply that/, dropFirst)],
  [
    "P6",
    "a rollback that left a later file",
    /later is f/,
    aLook(/after a rollback/, ({ found }) => Object.assign(found, { later: "f 644 text" })),
  ],
  [
    "P6",
    "a job that could not remove an unreadable file",
    /could not write its files/,
    aSuccessOf("edit", (job) =>
      Object.assign(job, { state: "failed", error: { code: "tool_error", message: "EACCES" } }),
    ),
  ],
  [
    "P6",
    "an unreadable file that was not restored",
    /is f (200|0) other/,
    doctor(
      ({ looks }) => looks,
      ({ what, found }) => /after an apply that/.test(what) && Object.values(found).some(isUnreadable),
      (look) => {
        const [path, entry] = Object.entries(look.found).find(([, it]) => isUnreadable(it));
        look.found = { ...look.found, [path]: entry.replace("text", "other") };
      },
    ),
  ],
  [
    "P6",
    "a write that reached the person's files with no apply",
    /as the person left it, early is f/,
    aLook(/as the person left it/, (look) =>
      Object.assign(look, { found: { ...look.found, early: "f 644 text" } }),
    ),
  ],
  ["P6", "an edit that an apply overwrote unseen", /lost unseen: .*person-999999/, aSharedApply(editUnseen)],
  [
    "P6",
    "an overwritten edit whose file the approved diff did not mark",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      transfer.approved = [{ path }, ...marked("another")];
    }),
  ],
  [
    "P6",
    "an overwritten file that the person had moved there",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      transfer.start = { ...transfer.start, elsewhere: `f 644 ${NEW_WORD}` };
      transfer.reads = [...transfer.reads, { path: "elsewhere", text: NEW_WORD }];
    }),
  ],
  [
    "P6",
    "an edit that is gone after an apply was refused",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      Object.assign(transfer, { state: "open", approved: marked(path) });
    }),
  ],
  [
    "P6",
    "an edit that an undo overwrote",
    /lost unseen: .*person-999999/,
    aSharedApply((transfer, path) => {
      editUnseen(transfer, path);
      Object.assign(transfer, { goal: "undone", state: "undone", approved: marked(path) });
    }),
  ],
  [
    "P6",
    "an edit during an apply that the apply overwrote",
    /wrote meanwhile is gone/,
    aSharedApply((transfer, path) => {
      transfer.acts.push({ kind: "append", path, wrote: wordsIn(NEW_WORD), removed: [] });
      transfer.approved = marked(path);
    }),
  ],
  [
    "P6",
    "a file that came back after the person deleted it",
    /is back, which the person/,
    aSharedApply(({ acts }, path) => acts.push({ kind: "delete", path, wrote: [], removed: [] })),
  ],
  [
    "P6",
    "deleted text that the agent wrote back",
    /text is back/,
    aSharedApply(({ after }, path) => Object.assign(after, { [path]: after[path] + NEW_WORD })),
  ],
  [
    "P6",
    "half an apply beside the person",
    /not wholly old/,
    aSharedApply(({ before, after }, path) => Object.assign(after, { [path]: before[path] })),
  ],
  [
    "P6",
    "a rollback that could not be taken back",
    /taken back, .* is missing/,
    aLook(/was taken back/, dropFirst),
  ],
  [
    "P6",
    "a partial apply that took another file",
    /partial apply that was done, other is f/,
    aLook(/partial apply that was done/, ({ found }) => Object.assign(found, { other: "f 644 text" })),
  ],
  [
    "P6",
    "a partial apply that dropped the rest from the stage",
    /stage after a partial apply, .* is missing/,
    aLook(/stage after a partial apply/, dropFirst),
  ],
  [
    "P6",
    "commits that an apply dropped",
    /branch toolward\/\w+ is missing/,
    aLook(/with commits that was done/, ({ plan, found }) => delete found[`branch toolward/${plan}`]),
  ],
  [
    "P6",
    "a branch apply that changed the index",
    /index is other/,
    aLook(/branch apply that was done/, ({ found }) =>
      Object.assign(found, { "main, HEAD and index": "other" }),
    ),
  ],
  [
    "P6",
    "a branch that an undo left",
    /branch work is there/,
    aLook(/undo that was done/, ({ found }) => Object.assign(found, { "branch work": "there" })),
  ],
  [
    "P6",
    "a conflict that a merge left",
    /left conflicts in a/,
    aMerge(({ after }) => after.conflicts.push("a")),
  ],
  [
    "P6",
    "a merge that a crash lost",
    /not those that a merge reported/,
    aMerge(({ before, after }) => Object.assign(after, { digest: `${before.digest}0` })),
  ],
  [
    "P6",
    "a refused merge that changed the stage",
    /refused is half done/,
    aMerge((merge) => Object.assign(merge, { outcome: "refused", before: { digest: "other" } })),
  ],
  [
    "P6",
    "conflict markers that were applied",
    /markers have reached/,
    aSharedApply(({ after }, path) => Object.assign(after, { [path]: `${after[path]}<<<<<<< plan` })),
  ],
];
