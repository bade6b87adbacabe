// The clients name files absolutely, or from where they stand. Rules are written for paths within the workspace.
import { relative, resolve } from "node:path";
import { percentDecoded } from "../../sandbox/base/percent-decoded.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { clientTool } from "../policy/client-tools.ts";

/** Codex trims the lines of a patch before it reads them. */
const PATCH_HEADER = /^\*\*\* (?:Add File|Update File|Delete File|Move to): (.*)$/s;

function pathsAsGiven(tool: string, input: Record<string, unknown>): unknown[] {
  if (tool === "agent.apply_patch") {
    const lines = String(input.command).split("\n");
    return lines.flatMap((line) => PATCH_HEADER.exec(line.trim())?.[1]?.trim() ?? []);
  }
  const field = clientTool(tool)?.fields.path;
  return field === undefined ? [] : [input[field] ?? "."].flat();
}

/** The paths that a client may take this one for. Gemini CLI drops NULs and a leading @, and decodes it as a URL. */
function readingsOf(path: string): string[] {
  const clean = path.replaceAll("\0", "");
  return [...new Set([clean, clean.replace(/^@[\\/]*/, "")].flatMap((it) => [it, percentDecoded(it)]))];
}

/** The files and folders that a call names: relative to the workspace, or absolute if they lie outside it. */
export function namedPaths(
  tool: string,
  input: Record<string, unknown>,
  { cwd, workspace }: { cwd: string; workspace: string },
): string[] {
  const named = pathsAsGiven(tool, input).filter((path) => typeof path === "string");
  const given = named.slice(0, LIMITS.hook_paths + 1).flatMap(readingsOf);
  if (given.length > LIMITS.hook_paths) {
    const message = `It names more than ${LIMITS.hook_paths} files. Send it in smaller parts.`;
    throw new RequestError("limit_exceeded", message);
  }
  const paths = given
    .map((path) => resolve(workspace, cwd, path))
    .map((path) => (isWithin(workspace, path) ? relative(workspace, path) || "." : path));
  return [...new Set(paths)];
}
