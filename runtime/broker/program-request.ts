// What `ctx.exec` and `ctx.processes.start` have in common: a command line, its folder and its variables.
import { existsSync } from "node:fs";
import { z } from "zod";
import { FileError, shown } from "../../sandbox/files/tree/paths.ts";
import { resolveExisting } from "../../sandbox/files/tree/resolve.ts";
import { LIMITS } from "../base/limits.ts";
import type { AttemptScope } from "./ctx-method.ts";
import { ManifestGrantError } from "./manifest-grant-error.ts";

/** Agents write for bash. */
const SHELL = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";

const argument = z
  .string()
  .refine(
    (text) => Buffer.byteLength(text) <= LIMITS.command_bytes,
    `is longer than ${LIMITS.command_bytes} bytes; put it in a file`,
  )
  .refine((text) => !text.includes("\0"), "contains a NUL character");

export const programFields = {
  command: z.union([argument, z.array(argument).min(1).max(LIMITS.list_entries)]),
  cwd: z.string().max(LIMITS.path_bytes).default("."),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), argument).default({}),
};

export const argvOf = (command: string | string[]): string[] =>
  typeof command === "string" ? [SHELL, "-c", command] : command;

export function assertMayRunPrograms({ job, tool }: AttemptScope): void {
  if (!tool.manifest.grants.exec)
    throw new ManifestGrantError("grants.exec", `${job.tool} is not granted programs (grants.exec)`);
}

/** The folder in which a program starts, relative to the workspace. */
export async function startFolder(scope: AttemptScope, given: string): Promise<string> {
  if (scope.tool.manifest.grants.workspace === "none") return ".";
  await scope.files.catchUp(given);
  const { path, node } = resolveExisting(scope.files.tree, given);
  if (node.type !== "directory") throw new FileError("ENOTDIR", `${JSON.stringify(given)} is not a folder`);
  return shown(path);
}
