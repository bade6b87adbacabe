import { realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";

/**
 * A path as the user typed it, made relative to the workspace. One that is typed elsewhere and does not lead into the
 * workspace is taken as it stands in the plan's diff.
 */
export function inWorkspace(workspace: string, typed: string): string {
  const absolute = resolve(typed);
  return (
    (typed && below(workspace, absolute)) || (below(workspace, process.cwd()) && typed ? absolute : typed)
  );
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
