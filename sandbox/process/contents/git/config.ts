// Reads git's settings with git itself, so that includes and their conditions mean what they do to the user.
import type { RunGit } from "./run-git.ts";

export interface Setting {
  /** As git lists it: in lower case, but for a subsection. */
  key: string;
  /** Undefined for a key that stands alone, which means true. */
  value: string | undefined;
}

export interface ListedSetting extends Setting {
  scope: string;
  /** The file that sets it. A relative path starts at the repository's top folder. */
  file: string;
}

const LIST = ["config", "--list", "--includes", "--null", "--show-scope", "--show-origin"];
const RECORD = /([^\0]*)\0(?:file:)?([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g;

/** All settings that hold in `cwd`, weakest first. */
export async function listSettings(git: RunGit, cwd: string, git_folder?: string): Promise<ListedSetting[]> {
  const output = await git(LIST, { cwd, env: git_folder ? { GIT_DIR: git_folder, GIT_WORK_TREE: cwd } : {} });
  const records = [...`${output}`.matchAll(RECORD)];
  return records.map(([, scope = "", file = "", key = "", value]) => ({ scope, file, key, value }));
}

export const isOfRepository = ({ scope }: ListedSetting): boolean =>
  scope === "local" || scope === "worktree";

export const lastValue = (settings: Setting[], key: string): string | undefined =>
  settings.findLast((it) => it.key === key)?.value;

export const settingsOf = (values: Record<string, string>): Setting[] =>
  Object.entries(values).map(([key, value]) => ({ key, value }));

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export function configText(settings: Setting[]): string {
  let lastHeading = "";
  const lines = settings.flatMap(({ key, value }) => {
    const [, section, subsection, name] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(key) ?? [];
    if (!section) return [];
    const heading = subsection === undefined ? `[${section}]` : `[${section} ${quoted(subsection)}]`;
    const line = value === undefined ? `\t${name}` : `\t${name} = ${quoted(value)}`;
    const isNewSection = heading !== lastHeading;
    lastHeading = heading;
    return isNewSection ? [heading, line] : [line];
  });
  return lines.map((line) => `${line}\n`).join("");
}
