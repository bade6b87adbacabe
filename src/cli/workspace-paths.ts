import { realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Client } from "../client/index.ts";

/** The paths that a command was given for a plan, or undefined if it was given none. */
export async function pathsInPlan(
  client: Client,
  id: string,
  typed: string[],
): Promise<string[] | undefined> {
  if (typed.length === 0) return undefined;
  const { workspace } = await client.call("plan.get", { id });
  return workspace ? typed.map((it) => inWorkspace(workspace, it)) : typed;
}

/**
 * A path as the user typed it, made relative to the workspace. One that is typed elsewhere and does not lead into the
 * workspace is taken as it stands in the plan's diff.
 */
function inWorkspace(workspace: string, typed: string): string {
  const absolute = resolve(typed);
  return (
    (typed && below(workspace, absolute)) || (below(workspace, process.cwd()) && typed ? absolute : typed)
  );
}

/** A folder's absolute path as the user's shell spells it. The system's own has lost the links that led to the current folder. */
export function asNamed(folder: string): string {
  const spelled = resolve(process.env.PWD ?? ".", folder);
  try {
    if (realpathSync(spelled) === realpathSync(folder)) return spelled;
  } catch {
    // The daemon says what is wrong with the folder.
  }
  return resolve(folder);
}

/** The way to the workspace may lead through links. Links inside it are not followed: the plan may have changed them. */
function below(workspace: string, path: string): string | undefined {
  const isTop = dirname(path) === path;
  const above = isTop ? undefined : below(workspace, dirname(path));
  if (above) return join(above, relative(dirname(path), path));
  try {
    return realpathSync(path) === workspace ? "." : undefined;
  } catch {
    return undefined;
  }
}
