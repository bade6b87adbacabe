import type { Context, ExecResult } from "toolward/tool";

/**
 * In the jail the workspace is read-only and may seem to be another
 * user's, so git takes no locks and trusts any owner.
 */
const GIT = [
  "git",
  "--no-optional-locks",
  "--no-pager",
  "-c",
  "safe.directory=*",
  "-c",
  "core.quotePath=false",
  "-c",
  "color.ui=never",
];

export async function git(
  ctx: Context,
  ...args: string[]
): Promise<Pick<ExecResult, "stdout" | "truncated" | "lossy">> {
  const { exit_code, stdout, stderr, truncated, lossy } = await ctx.exec([...GIT, ...args]);
  if (exit_code === 0) return { stdout, truncated, lossy };
  const failure = stderr.trim().split("\n")[0] || `git ended with exit code ${exit_code}`;
  // The jail notes why it shows no repository. That is read from /, since git stops at a `.git` that leads nowhere.
  const problem = await ctx.exec(["git", "-C", "/", "config", "toolward.problem"]);
  throw new Error(`${failure}\n${problem.stdout}`.trim());
}

/**
 * git's arguments for a revision and a path.
 * Neither can be mistaken for an option, even if it starts with a dash.
 */
export function selection({ ref, path }: { ref?: string; path?: string }): string[] {
  return ["--end-of-options", ...(ref ? [ref] : []), "--", ...(path ? [path] : [])];
}
