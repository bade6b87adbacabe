// The words for a diff's folds, renames and commits: for the command line, the page, the report and MCP.
import type { ApplyScope, DiffView, Fold, ListedBranch, ListedFile } from "../../runtime/protocol/diffs.ts";
import type { PlanView } from "../../runtime/protocol/shapes.ts";
import { counted } from "./counted.ts";
import { visibleLine } from "./visible.ts";

const UNITS = ["KiB", "MiB", "GiB", "TiB"];
const SHORT_ID = 8;

function sizeText(bytes: number): string {
  const power = Math.floor(Math.log2(bytes) / 10);
  return power < 1 ? counted(bytes, "byte") : `${(bytes / 1024 ** power).toFixed(1)} ${UNITS[power - 1]}`;
}

/** Such as "900 files, 1.5 MiB; 30 existing files modified". */
export function foldText({ files, folders = 0, bytes, modified, deleted, conflicts }: Fold): string {
  const concerns = [
    folders && counted(folders, "empty folder"),
    modified && `${counted(modified, "existing file")} modified`,
    deleted && `${counted(deleted, "existing file")} deleted`,
    conflicts && `${conflicts} in conflict`,
  ];
  return [`${counted(files - folders, "file")}, ${sizeText(bytes)}`, ...concerns.filter(Boolean)].join("; ");
}

/** The number that a plan gives as `changed_files`. A renamed file counts under both of its names. */
export const changedFilesIn = ({
  file_count,
  folder_count = 0,
}: Pick<DiffView, "file_count" | "folder_count">): number => file_count - folder_count;

/** How many changed paths a diff neither lists nor folds. */
export const unlistedIn = ({ file_count, files, folded = [] }: DiffView): number =>
  folded.reduce((left, fold) => left - fold.files, file_count - files.length);

/** Says what the whole diff of an ended plan shows, and what has become of the rest of its changes. */
export function endedText({ state, changed_files }: PlanView, diff: DiffView): string {
  const [its, shown] = [`its changes to ${counted(changed_files, "file")}`, changedFilesIn(diff)];
  const hasAny = diff.file_count > 0 || diff.branches !== undefined;
  if (state === "undone")
    return `This plan was applied and then undone: ${changed_files > 0 ? its : "its changes"} were taken back, and are no longer kept.`;
  if (state !== "applied") {
    const dropped = changed_files > 0 ? `, and ${its} were dropped` : "";
    return `This plan was ${state}${dropped}.${hasAny ? " This is what had been applied before that." : ""}`;
  }
  if (shown >= changed_files)
    return `This plan was applied${hasAny ? ". This is what it changed" : ", and changed nothing"}.`;
  if (!hasAny) return `This plan was applied, too long ago for ${its} to be shown.`;
  if (shown === 0 && diff.branches)
    return `This plan was applied as a branch: ${its} did not go into your working files.`;
  return `This plan was applied. Of ${its}, those to ${shown} are in your working files. The others were undone, or went on a branch.`;
}

/** A renamed file is listed under both of its paths, and is shown once. */
export function withoutOldPaths(files: ListedFile[]): ListedFile[] {
  const old = new Set(files.map((file) => file.renamed_from));
  return files.filter(({ path, change }) => change !== "deleted" || !old.has(path));
}

export const commitText = ({ id, subject }: ListedBranch["commits"][number]): string =>
  `${id.slice(0, SHORT_ID)} ${subject}`;

export function branchLines({ name, commits, commit_count }: ListedBranch): string[] {
  const older = commit_count > commits.length ? [`and ${commit_count - commits.length} more`] : [];
  return [
    `branch    ${name}  (${counted(commit_count, "commit")})`,
    ...[...commits.map(commitText), ...older].map((line) => `            ${line}`),
  ].map(visibleLine);
}

export function scopeText({ paths, skip_ignored, branch }: ApplyScope): string {
  const sentences = [
    branch !== undefined &&
      `This goes on the new branch ${branch}. Your working files stay as they are, and ignored files that the plan did not commit are dropped.`,
    paths && "This is only the part of the plan that was asked for.",
    skip_ignored && "Ignored files are left out.",
  ];
  return sentences.filter(Boolean).join(" ");
}
