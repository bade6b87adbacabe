import { isUtf8 } from "node:buffer";
import { z } from "zod";
import type { Mount } from "../../sandbox/contract/mount.ts";
import { makeFolder, move, remove, writeFile } from "../../sandbox/files/changes/file-operations.ts";
import { listFiles } from "../../sandbox/files/tree/list.ts";
import { FileError } from "../../sandbox/files/tree/paths.ts";
import { type StartRipgrep, searchFiles } from "../../sandbox/files/tree/search.ts";
import { LIMITS } from "../base/limits.ts";
import { count, note } from "../base/validation.ts";
import type { Machine } from "../config/machine.ts";
import { type CtxMethod, ctxMethod } from "./ctx-method.ts";

const path = z.string().max(LIMITS.given_path_chars);
const flag = z.boolean().default(false);
const page = {
  path: path.default("."),
  offset: count.default(0),
  limit: z.int().min(1).max(LIMITS.page_entries).default(LIMITS.list_entries),
  include_ignored: flag,
};

/** ripgrep reads the disk, so staged changes are laid out for it. It is Toolward's own, and is not confined. */
function startRipgrep(machine: Machine, mount: Mount, signal: AbortSignal): StartRipgrep {
  const {
    launcher,
    programs: { ripgrep },
  } = machine;
  if (ripgrep.path === undefined) throw new Error(ripgrep.remedy);
  return (args) => launcher.startHelper({ path: ripgrep.path, args, mount, signal });
}

export const fileMethods = (machine: Machine): Record<string, CtxMethod> => ({
  "fs.stat": ctxMethod(z.strictObject({ path }), (scope, params) => scope.files.stat(params.path)),
  "fs.readText": ctxMethod(z.strictObject({ path }), async (scope, params) => {
    const bytes = await scope.files.read(params.path);
    if (isUtf8(bytes)) return `${bytes}`;
    const name = JSON.stringify(params.path);
    throw new FileError(
      "EILSEQ",
      `${name} is not UTF-8 text. Use readBytes, and decode it with its encoding.`,
    );
  }),
  "fs.readBytes": ctxMethod(
    z.strictObject({ path, offset: count.optional(), length: count.optional() }),
    async (scope, { path, ...range }) => (await scope.files.read(path, range)).toString("base64"),
  ),
  "fs.noteShown": ctxMethod(
    z.strictObject({ path, offset: count, length: count }),
    (scope, { path, ...range }) => scope.files.noteShown(path, range),
  ),
  "fs.list": ctxMethod(z.strictObject({ ...page, recursive: flag }), (scope, query) =>
    listFiles(scope.files.tree, query),
  ),
  "fs.search": ctxMethod(
    z.strictObject({
      ...page,
      pattern: note.min(1),
      glob: note.optional(),
      literal: flag,
      ignore_case: flag,
    }),
    (scope, query) => {
      const { files } = scope;
      return files.mountReadOnly((mount) =>
        searchFiles(files.tree, query, startRipgrep(machine, mount, scope.signal)),
      );
    },
  ),
  "fs.write": ctxMethod(
    z.strictObject({ path, text: z.string().optional(), base64: z.string().default("") }),
    (scope, { path, text, base64 }) =>
      scope.files.change((draft) =>
        writeFile(draft, path, text === undefined ? Buffer.from(base64, "base64") : Buffer.from(text)),
      ),
  ),
  "fs.mkdir": ctxMethod(z.strictObject({ path }), (scope, { path }) =>
    scope.files.change((draft) => makeFolder(draft, path)),
  ),
  "fs.remove": ctxMethod(z.strictObject({ path, recursive: flag }), (scope, { path, recursive }) =>
    scope.files.change((draft) => remove(draft, path, recursive)),
  ),
  "fs.move": ctxMethod(
    z.strictObject({ from: path, to: path, overwrite: flag }),
    (scope, { from, to, overwrite }) => scope.files.change((draft) => move(draft, from, to, overwrite)),
  ),
});
