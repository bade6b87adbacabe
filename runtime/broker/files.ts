import { isUtf8 } from "node:buffer";
import { addAbortListener } from "node:events";
import { z } from "zod";
import type { SearchResult } from "../../sandbox/contract/tool-api.ts";
import { makeFolder, move, remove, writeFile } from "../../sandbox/files/changes/file-operations.ts";
import { listFiles } from "../../sandbox/files/tree/list.ts";
import { FileError } from "../../sandbox/files/tree/paths.ts";
import { type SearchQuery, searchFiles } from "../../sandbox/files/tree/search.ts";
import { LIMITS } from "../base/limits.ts";
import { count, note } from "../base/validation.ts";
import type { Machine } from "../config/machine.ts";
import { type AttemptScope, type CtxMethod, ctxMethod } from "./ctx-method.ts";
import { peekAt } from "./reads.ts";

const path = z.string().max(LIMITS.given_path_chars);
const flag = z.boolean().default(false);
const page = {
  path: path.default("."),
  offset: count.default(0),
  limit: z.int().min(1).max(LIMITS.page_entries).default(LIMITS.list_entries),
  include_ignored: flag,
};

/**
 * ripgrep reads the disk, so it sees staged changes only in the plan's jail. There, a program that puts a link in
 * its way cannot lead it to the machine's files.
 */
async function search(
  machine: Machine,
  { files, signal }: AttemptScope,
  query: SearchQuery,
): Promise<SearchResult> {
  const { ripgrep } = machine.programs;
  if (ripgrep.path === undefined) throw new Error(ripgrep.remedy);
  await files.catchUp(query.path);
  using program = files.isUnchanged ? undefined : await files.admit({ isLasting: false, onEnd() {} }, false);
  const { root } = files.tree;
  const confinement = { mount: { at: root, folder: root, writable: false } };
  return await searchFiles(files.tree, query, (args) => {
    signal.throwIfAborted();
    const spec = { argv: [ripgrep.path, ...args], cwd: ".", env: {}, stdin: "", confinement };
    const handle = (program ?? machine.unconfined).start(spec);
    const stopping = addAbortListener(signal, () => handle.kill());
    void handle.ended.then(() => stopping[Symbol.dispose]());
    return handle;
  });
}

export const fileMethods = (machine: Machine): Record<string, CtxMethod> => ({
  "fs.stat": ctxMethod(z.strictObject({ path }), async ({ files }, params) => {
    await files.catchUp(params.path);
    return files.stat(params.path);
  }),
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
    z.strictObject({ path, offset: count.optional(), length: count.optional(), peek: flag }),
    async ({ files }, { path, peek, ...range }) =>
      (await (peek ? peekAt(files.tree, path, range) : files.read(path, range))).toString("base64"),
  ),
  "fs.noteShown": ctxMethod(
    z.strictObject({ path, offset: count, length: count }),
    (scope, { path, ...range }) => scope.files.noteShown(path, range),
  ),
  "fs.list": ctxMethod(z.strictObject({ ...page, recursive: flag }), async ({ files }, query) => {
    await files.catchUp();
    return listFiles(files.tree, query);
  }),
  "fs.search": ctxMethod(
    z.strictObject({
      ...page,
      pattern: note.min(1),
      glob: note.optional(),
      literal: flag,
      ignore_case: flag,
    }),
    (scope, query) => search(machine, scope, query),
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
