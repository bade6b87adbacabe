import { isUtf8 } from "node:buffer";
import { z } from "zod";
import type { Mount } from "../../sandbox/contract/mount.ts";
import { makeFolder, move, remove, writeFile } from "../../sandbox/files/changes/file-operations.ts";
import { listFiles } from "../../sandbox/files/tree/list.ts";
import { FileError } from "../../sandbox/files/tree/paths.ts";
import { type StartRipgrep, searchFiles } from "../../sandbox/files/tree/search.ts";
import { LIMITS } from "../base/limits.ts";
import { count, note } from "../base/validation.ts";
import { type Scope, type Service, service } from "./ctx-method.ts";

const path = z.string().max(LIMITS.given_path_chars);
const flag = z.boolean().default(false);
const page = {
  path: path.default("."),
  offset: count.default(0),
  limit: z.int().min(1).max(LIMITS.page_entries).default(LIMITS.list_entries),
  include_ignored: flag,
};

/** ripgrep reads the disk, so staged changes are laid out for it. It is Toolward's own, and is not confined. */
function startRipgrep({ core, signal }: Scope, mount: Mount): StartRipgrep {
  const {
    launcher,
    programs: { ripgrep },
  } = core.machine;
  if (ripgrep.path === undefined) throw new Error(ripgrep.remedy);
  return (args) => launcher.startHelper({ path: ripgrep.path, args, mount, signal });
}

export const FILE_CALLS: Record<string, Service> = {
  "fs.stat": service(z.strictObject({ path }), (scope, params) => scope.workbench.stat(params.path)),
  "fs.readText": service(z.strictObject({ path }), async (scope, params) => {
    const bytes = await scope.workbench.read(params.path);
    if (isUtf8(bytes)) return `${bytes}`;
    const name = JSON.stringify(params.path);
    throw new FileError(
      "EILSEQ",
      `${name} is not UTF-8 text. Use readBytes, and decode it with its encoding.`,
    );
  }),
  "fs.readBytes": service(
    z.strictObject({ path, offset: count.optional(), length: count.optional() }),
    async (scope, { path, ...range }) => (await scope.workbench.read(path, range)).toString("base64"),
  ),
  "fs.list": service(z.strictObject({ ...page, recursive: flag }), (scope, query) =>
    listFiles(scope.workbench.tree, query),
  ),
  "fs.search": service(
    z.strictObject({
      ...page,
      pattern: note.min(1),
      glob: note.optional(),
      literal: flag,
      ignore_case: flag,
    }),
    (scope, query) => {
      const { workbench } = scope;
      return workbench.show((mount) => searchFiles(workbench.tree, query, startRipgrep(scope, mount)));
    },
  ),
  "fs.write": service(
    z.strictObject({ path, text: z.string().optional(), base64: z.string().default("") }),
    (scope, { path, text, base64 }) =>
      scope.workbench.change((draft) =>
        writeFile(draft, path, text === undefined ? Buffer.from(base64, "base64") : Buffer.from(text)),
      ),
  ),
  "fs.mkdir": service(z.strictObject({ path }), (scope, { path }) =>
    scope.workbench.change((draft) => makeFolder(draft, path)),
  ),
  "fs.remove": service(z.strictObject({ path, recursive: flag }), (scope, { path, recursive }) =>
    scope.workbench.change((draft) => remove(draft, path, recursive)),
  ),
  "fs.move": service(
    z.strictObject({ from: path, to: path, overwrite: flag }),
    (scope, { from, to, overwrite }) => scope.workbench.change((draft) => move(draft, from, to, overwrite)),
  ),
};
