// The views of a plan's changes: for a reader, an approval and the report.
import { eachPaced, filteredPaced } from "../../sandbox/base/paced.ts";
import { byPath, type FileChange } from "../../sandbox/files/changes/changes.ts";
import { fromText, isWithin, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../base/limits.ts";
import type { ApplyScope, ApprovalDiff, DiffView, Fold, PatchPage } from "../protocol/diffs.ts";
import { digestOf } from "./digest.ts";
import { ignoredIn } from "./ignored.ts";
import type { PlanChanges } from "./plan-changes.ts";
import { fold } from "./review/folds.ts";
import { withRenames } from "./review/renames.ts";
import { inReviewOrder, isFileRow, listedFilesOf, type Row, rowsOf } from "./review/rows.ts";
import { shownPatchOf, withLargeMarked } from "./review/shown-patch.ts";
import { patchPageOf } from "./review/whole-patch.ts";
import { unresolvedIn } from "./unresolved.ts";

export interface DiffQuery {
  /** Only these files and folders. */
  paths?: string[];
  /** In place of the plan's changes, those of one of its jobs. */
  ofJob?: FileChange[];
}

interface PatchQuery {
  context?: number;
  /** Only the first few files by path get a patch, which makes the answer quick. */
  patch_files?: number;
}

interface ViewQuery extends DiffQuery, PatchQuery {
  fold?: boolean;
  conflicts?: TreePath[];
}

interface Size {
  rows: number;
  patch_bytes: number;
}

const FULL: Size = { rows: LIMITS.page_rows, patch_bytes: LIMITS.patch_bytes };
const OPENED: Size = { rows: LIMITS.brief_diff_files, patch_bytes: LIMITS.opened_patch_bytes };
const BRIEF: Size = { rows: LIMITS.brief_diff_files, patch_bytes: LIMITS.brief_patch_bytes };

/** The digest always names the whole, whatever `paths` are. */
export async function diffOf(plan: PlanChanges, query: ViewQuery = {}): Promise<DiffView> {
  // The digest is kept, and is worked out here while the outline waits for git.
  const [outline] = await Promise.all([outlineOf(plan, query, true), digestOf(subjectOf(plan, query))]);
  return viewOf(outline, outline.hasOpened ? OPENED : FULL, query);
}

/** What an approval stores. `changes` are just those that the apply would make. */
export async function approvalDiffOf(changes: PlanChanges, scope: ApplyScope = {}): Promise<ApprovalDiff> {
  const { folded, ...view } = await viewOf(
    await outlineOf(changes, { fold: true }, false, scope.paths),
    BRIEF,
  );
  const isPlain = !scope.paths && !scope.skip_ignored && scope.branch === undefined;
  return {
    ...view,
    folded: folded?.length ? folded : undefined,
    branches: briefBranchesOf(changes),
    scope: isPlain ? undefined : scope,
  };
}

/** The first few files and folds, and the branches, without a patch. */
export async function summaryOf(
  changes: PlanChanges,
  most: number,
): Promise<Pick<DiffView, "files" | "file_count" | "folder_count" | "folded" | "branches">> {
  const { rows, counts, folds = [] } = await outlineOf(changes, { fold: true }, false);
  return {
    files: listedFilesOf(await inReviewOrder(rows, most)),
    ...counts,
    folded: folds.length > 0 ? foremost(folds, most) : undefined,
    branches: briefBranchesOf(changes),
  };
}

function briefBranchesOf({ branches }: PlanChanges): DiffView["branches"] {
  if (branches.length === 0) return undefined;
  return branches.map((it) => ({ ...it, commits: it.commits.slice(0, LIMITS.brief_diff_commits) }));
}

/** The renames that a folded diff shows: for each new path, the old one. */
export async function renamesIn(changes: PlanChanges): Promise<Map<TreePath, TreePath>> {
  const renames = new Map<TreePath, TreePath>();
  const { rows } = await outlineOf(changes, { fold: true }, false);
  await eachPaced(rows, ({ path, source }) => source && renames.set(path, source.path));
  return renames;
}

/** One page of a patch that leaves out nothing but, if asked to, the ignored paths. */
export async function patchOf(
  plan: PlanChanges,
  query: DiffQuery & { skip_ignored?: boolean; cursor?: number },
): Promise<PatchPage> {
  const changes = subjectOf(plan, query);
  const rows = await selected(await rowsOf(changes.fileChanges), query);
  const ignored = query.skip_ignored ? await ignoredIn(plan, rows) : undefined;
  const page = await patchPageOf(
    await filteredPaced(rows, ({ path }) => !ignored?.has(path)),
    changes,
    query.cursor,
  );
  return { ...page, digest: await digestOf(changes) };
}

const subjectOf = (plan: PlanChanges, { ofJob }: DiffQuery): PlanChanges =>
  ofJob ? { ...plan, fileChanges: ofJob, branches: [], commit_warnings: [] } : plan;

const treePathsOf = (paths: string[] = []): TreePath[] =>
  paths.map((path) => fromText(path).replace(/^\.(\/|$)|\/+$/g, ""));

async function selected(rows: Row[], query: DiffQuery): Promise<Row[]> {
  const paths = treePathsOf(query.paths);
  return paths.length === 0
    ? rows
    : filteredPaced(rows, ({ path }) => paths.some((it) => isWithin(it, path)));
}

interface Outline {
  changes: PlanChanges;
  rows: Row[];
  counts: Pick<DiffView, "file_count" | "folder_count">;
  folds?: Fold[];
  hasOpened?: boolean;
}

/** An ignored folder in `paths` is opened if `opens`, and is otherwise a fold of its own. */
async function outlineOf(
  plan: PlanChanges,
  query: ViewQuery,
  opens: boolean,
  paths = query.paths,
): Promise<Outline> {
  const changes = subjectOf(plan, query);
  const marks = { conflicts: query.conflicts, unresolved: await unresolvedIn(changes) };
  const rows = await selected(await rowsOf(changes.fileChanges, marks), query);
  const folders = await filteredPaced(rows, (row) => !isFileRow(row));
  const counts = { file_count: rows.length, folder_count: folders.length || undefined };
  if (!query.fold) return { changes, rows, counts };
  const folded = await fold(rows, await ignoredIn(plan, rows), { paths: treePathsOf(paths), opens });
  return { ...folded, changes, rows: await withRenames(folded.rows, changes), counts };
}

/** If not all folds can be listed, those that hold files of the user's come first. */
function foremost(folds: Fold[], most: number): Fold[] {
  if (folds.length <= most) return folds;
  const isPlain = (it: Fold): boolean => !(it.modified ?? it.deleted ?? it.conflicts);
  return [...folds.filter((it) => !isPlain(it)), ...folds.filter(isPlain)].slice(0, most);
}

async function viewOf(
  { changes, rows, counts, folds }: Outline,
  size: Size,
  { context, patch_files = Infinity }: PatchQuery = {},
): Promise<DiffView> {
  const inOrder = await inReviewOrder(rows, size.rows);
  const listed = withLargeMarked(inOrder);
  const patched = patch_files < listed.length ? listed.toSorted(byPath).slice(0, patch_files) : listed;
  const { patch, isCut } = await shownPatchOf(patched, changes, { room: size.patch_bytes, context });
  return {
    files: listedFilesOf(folds ? listed : inOrder),
    ...counts,
    folded: folds && foremost(folds, size.rows),
    branches: changes.branches.length > 0 ? changes.branches : undefined,
    warnings: changes.commit_warnings.length > 0 ? changes.commit_warnings : undefined,
    patch,
    truncated: isCut || patched.length < rows.length || (folds?.length ?? 0) > size.rows,
    digest: await digestOf(changes),
  };
}
