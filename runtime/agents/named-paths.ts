// The clients name files absolutely, or from where they stand. Rules are written for paths within the workspace.
import { relative, resolve } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { clientTool } from "../policy/client-tools.ts";

/** Codex trims the lines of a patch before it reads them. */
const PATCH_HEADER = /^\*\*\* (?:Add File|Update File|Delete File|Move to): (.*)$/s;

function pathsAsGiven(tool: string, input: Record<string, unknown>): unknown[] {
  if (tool === "agent.apply_patch") {
    const lines = String(input.command).split("\n");
    return lines.flatMap((line) => PATCH_HEADER.exec(line.trim())?.[1]?.trim() ?? []);
  }
  if (tool === "agent.read_many_files") return [input.include].flat();
  const field = clientTool(tool)?.fields.path;
  return field === undefined ? [] : [input[field] ?? "."];
}

/** The files and folders that a call names: relative to the workspace, or absolute if they lie outside it. */
export function namedPaths(
  tool: string,
  input: Record<string, unknown>,
  { cwd, workspace }: { cwd: string; workspace: string },
): string[] {
  const paths = pathsAsGiven(tool, input)
    .filter((path) => typeof path === "string")
    .map((path) => resolve(workspace, cwd, path))
    .map((path) => (isWithin(workspace, path) ? relative(workspace, path) || "." : path));
  return [...new Set(paths)];
}
