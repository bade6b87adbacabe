// A change to a file, before it is made.
import { existsSync } from "node:fs";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { ConfigFile } from "./config-file.ts";
import { editableText, targetOf } from "./files/user-file.ts";
import type { Candidate } from "./import/import.ts";

export interface FileChange {
  file: string;
  edit(text: string): string;
}

const withLineFeeds = (text: string): string => text.replace(/\r\n?/g, "\n");

/** Empty if nothing would change. It names the file that a link leads to. */
export function patchOf({ file, edit }: FileChange): string {
  const before = editableText(file);
  const after = edit(before);
  if (after === before) return "";
  const target = targetOf(file);
  const [from, to] = [withLineFeeds(before), withLineFeeds(after)];
  return createTwoFilesPatch(
    existsSync(file) ? target : "/dev/null",
    target,
    from,
    to,
    undefined,
    undefined,
    {
      context: 3,
      headerOptions: FILE_HEADERS_ONLY,
    },
  );
}

/** The config as it would be if all of them started. */
export const configChange = (config: ConfigFile, planned: Candidate[]): FileChange => ({
  file: config.path,
  edit: (text) =>
    config.textWith(
      text,
      planned.flatMap((it) => (it.state === "untried" ? [[it.name, it.server]] : [])),
    ),
});
