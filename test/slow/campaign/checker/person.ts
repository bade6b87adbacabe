// Checks promise P6 where a person edits beside the agent: no apply or undo silently destroys their changes.
import { wordsIn } from "../driver/person.ts";
import { isFolder, isTemporary, isWithin } from "../driver/trees.ts";

const filesOf = (tree) => Object.keys(tree).filter((path) => !isFolder(tree[path]));
const allWordsOf = (tree) => Object.values(tree).flatMap(wordsIn);
const isNear = (path, other) => other !== undefined && (isWithin(path, other) || isWithin(other, path));

/** What the person did, during the apply or undo, to `path`, to a folder above it, or to something in it. */
const actsNear = ({ acts }, path) => acts.filter((act) => isNear(path, act.path) || isNear(path, act.to));
const changeOf = ({ files }, path) => files.find((file) => file.path === path)?.change;
/** A merge follows no move. So what the plan has moved arrives, whatever the person has done at its old path. */
const isMoved = (movedTo, path) => movedTo.some((to) => isWithin(to, path));
const isDone = ({ state, goal }) => state === goal;

export function checkPerson({ sharedTransfers, merges }, hold) {
  for (const merge of merges) checkMerge(merge, hold);
  for (const transfer of sharedTransfers) {
    const { plan, state, goal } = transfer;
    const holdHere = (holds, otherwise) =>
      hold(holds, `${plan}, ${state} when it was to be ${goal}: ${otherwise}`);
    for (const check of [checkEditsKept, checkDeletionsKept, checkOtherFiles, checkNoMarkers])
      check(transfer, holdHere);
  }
}

/** A merge clears every conflict, or changes nothing. */
function checkMerge({ plan, outcome, result, before, after }, hold) {
  const [isCleared, isUnchanged] = [after.conflicts.length === 0, after.digest === before.digest];
  if (outcome === "done") {
    hold(isCleared, `${plan}: a merge has left conflicts in ${after.conflicts}`);
    hold(result.digest === after.digest, `${plan}: the changes are not those that a merge reported`);
  } else
    hold(
      isUnchanged || (outcome === "cut off" && isCleared),
      `${plan}: a merge that was ${outcome} is half done`,
    );
}

function checkNoMarkers({ after }, hold) {
  const marked = filesOf(after).filter((path) => /<{7}|>{7}/.test(after[path]));
  hold(marked.length === 0, `conflict markers have reached the workspace: ${marked}`);
}

/** Each word that was in the workspace and is gone, though the person did not remove it, with its `path`. */
export function lostWords({ before, acts, after }) {
  const accounted = new Set([...allWordsOf(after), ...acts.flatMap(({ removed }) => removed)]);
  const earlier = filesOf(before).flatMap((path) => wordsIn(before[path]).map((word) => ({ word, path })));
  // No rename can redirect a descriptor that is open already. The manual names this limit.
  const written = acts
    .filter(({ isToOldVersion }) => !isToOldVersion)
    .flatMap(({ wrote, path }) => wrote.map((word) => ({ word, path, isDuring: true })));
  return [...earlier, ...written].filter(({ word }) => !accounted.has(word));
}

/**
 * Why an apply may drop one of the person's words: it was there when the plan began (`old`), the agent `read`
 * it, or the diff `marked` its file. Undefined if it may not.
 */
export function excuseFor({ start, reads, approved = [] }, { word, path }) {
  if (wordsIn(start[path]).includes(word)) return "old";
  if (reads.some((read) => read.path === path && wordsIn(read.text).includes(word))) return "read";
  if (approved.some((file) => file.path === path && file.changed_by_user)) return "marked";
}

function checkEditsKept(transfer, hold) {
  const lost = lostWords(transfer);
  const during = lost.filter(({ isDuring }) => isDuring);
  hold(during.length === 0, `what the person wrote meanwhile is gone: ${listed(during)}`);

  const unexcused = lost.filter((it) => {
    if (it.isDuring) return false;
    // Reverting an interrupted apply skips a file that the person
    // has changed since, so it may stay as applied.
    const isLeftChanged = actsNear(transfer, it.path).length > 0;
    if (!changeOf(transfer, it.path)) return true;
    // An undo restores every word that it replaces, but for one that only the apply had brought back.
    if (transfer.goal === "undone") return !isLeftChanged && !isBroughtBack(transfer, it);
    return !(excuseFor(transfer, it) && (isDone(transfer) || isLeftChanged));
  });
  hold(unexcused.length === 0, `the person's text is lost unseen: ${listed(unexcused)}`);
}

/** Whether a word was gone before the apply, and is in a file that the plan had moved. */
const isBroughtBack = ({ beforeApply, movedTo }, { word, path }) =>
  isMoved(movedTo, path) && !allWordsOf(beforeApply).includes(word);

const listed = (lost) => lost.map(({ word, path }) => `${word} in ${path}`).join(", ");

function checkDeletionsKept(transfer, hold) {
  if (!isDone(transfer)) return;
  const { goal, files, before, acts, after } = transfer;
  for (const { path } of files.filter(({ change }) => change === "modified")) {
    const near = actsNear(transfer, path);
    const takesAway = (act) => ["delete", "move"].includes(act.kind) && isWithin(act.path, path);
    if (near.every(takesAway) && (near.length > 0 || !before[path]))
      hold(!after[path], `${path} is back, which the person had deleted or moved`);
  }
  if (goal === "undone") return;

  // A plan that writes what it once read would bring back text that the person has deleted or moved since.
  const copiesIn = (tree, word) =>
    filesOf(tree).filter(
      (path) =>
        !isTemporary(path) &&
        !(tree === after && isMoved(transfer.movedTo, path)) &&
        wordsIn(tree[path]).includes(word),
    ).length;
  const written = acts.flatMap(({ wrote }) => wrote);
  const back = allWordsOf(after).filter(
    (word) => !written.includes(word) && copiesIn(after, word) > copiesIn(before, word),
  );
  hold(back.length === 0, `text is back that the person had deleted or moved: ${back}`);
}

/** Where the person did nothing meanwhile, the files of the diff changed all or not at all, and no other did. */
function checkOtherFiles(transfer, hold) {
  const { before, acts, after } = transfer;
  const paths = new Set([before, after].flatMap(filesOf));
  for (const { path } of transfer.files)
    if (!isFolder(before[path]) && !isFolder(after[path])) paths.add(path);
  const wrong = [...paths].filter((path) => {
    if (actsNear(transfer, path).length > 0 || (acts.length > 0 && isTemporary(path))) return false;
    const mustChange = isDone(transfer) && changeOf(transfer, path) !== undefined;
    return mustChange === (before[path] === after[path]);
  });
  hold(wrong.length === 0, `the files are not wholly old or wholly as the diff says: ${wrong}`);
}
