// The words for a diff's folds, renames and commits: for the command line, the page, the report and MCP.
import type { ApplyScope, Fold, ListedBranch, ListedFile } from "../../runtime/protocol/diffs.ts";
import { counted } from "./counted.ts";
import { visibleLine } from "./visible.ts";

const UNITS = ["KiB", "MiB", "GiB", "TiB"];
const SHORT_ID = 8;

function sizeText(bytes: number): string {
  const power = Math.floor(Math.log2(bytes) / 10);
  return power < 1 ? counted(bytes, "byte") : `${(bytes / 1024 ** power).toFixed(1)} ${UNITS[power - 1]}`;
}

/** Such as "900 files, 1.5 MiB; 30 existing files modified". */
export function foldText({ files, bytes, modified, deleted, conflicts }: Fold): string {
  const concerns = [
    modified && `${counted(modified, "existing file")} modified`,
    deleted && `${counted(deleted, "existing file")} deleted`,
    conflicts && `${conflicts} in conflict`,
  ];
  return [`${counted(files, "file")}, ${sizeText(bytes)}`, ...concerns.filter(Boolean)].join("; ");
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
