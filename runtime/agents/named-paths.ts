// The clients name files absolutely, or from where they stand. Rules are written for paths within the workspace.
import { relative, resolve } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { clientTool, PATCH_TOOL } from "../policy/client-tools.ts";

/** Codex trims the lines of a patch before it reads them. */
const PATCH_HEADER = /^\*\*\* (?:Add File|Update File|Delete File|Move to): (.*)$/s;

function pathsAsGiven(tool: string, input: Record<string, unknown>): unknown[] {
  if (tool === PATCH_TOOL) {
    const lines = String(input.command).split("\n");
    return lines.flatMap((line) => PATCH_HEADER.exec(line.trim())?.[1]?.trim() ?? []);
  }
  const field = clientTool(tool)?.fields.path;
  return field === undefined ? [] : [input[field] ?? "."];
}

/** The files and folders that a call names: relative to the workspace, or absolute if they lie outside it. */
export function namedPaths(
  tool: string,
  input: Record<string, unknown>,
  { cwd, workspace }: { cwd: string; workspace: string },
): string[] {
  const given = pathsAsGiven(tool, input).filter((path) => typeof path === "string");
  if (given.length > LIMITS.hook_paths) {
    const message = `It names more than ${LIMITS.hook_paths} files. Send it in smaller parts.`;
    throw new RequestError("limit_exceeded", message);
  }
  return given
    .map((path) => resolve(workspace, cwd, path))
    .map((path) => (isWithin(workspace, path) ? relative(workspace, path) || "." : path));
}
