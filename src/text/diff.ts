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
export function endedText({ state, changed_files }: PlanView, { file_count, branches }: DiffView): string {
  const files = counted(changed_files, "file");
  const hasAny = file_count > 0 || branches !== undefined;
  if (state === "undone")
    return `This plan was applied and then undone. ${changed_files > 0 ? `The last undo changed ${files} back. ` : ""}Undone changes are not kept.`;
  if (state !== "applied") {
    const dropped = changed_files > 0 ? `, and its changes to ${files} were dropped` : "";
    return `This plan was ${state}${dropped}.${hasAny ? " This is what had been applied before that." : ""}`;
  }
  if (!hasAny && changed_files > 0)
    return `This plan was applied, too long ago for its changes to ${files} to be shown.`;
  const inFiles =
    file_count > 0
      ? "These are its changes to your working files."
      : "Your working files stayed as they were.";
  return `This plan was applied. ${inFiles}${branches ? " To read what its branches hold, use git log -p." : ""}`;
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
