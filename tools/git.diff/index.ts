import type { Context } from "toolward/tool";
import { git, selection } from "../shared/git.ts";

/** A patch with the workspace's own paths, whatever the user's settings for git say. */
const PLAIN_PATCH = [
  ...["--no-ext-diff", "--no-textconv", "--no-color"],
  ...["--relative", "--src-prefix=a/", "--dst-prefix=b/"],
];

interface Input {
  ref?: string;
  path?: string;
  staged?: boolean;
}

export async function execute(
  input: Input,
  ctx: Context,
): Promise<{ patch: string; truncated?: true; lossy?: true }> {
  const options = [...PLAIN_PATCH, ...(input.staged ? ["--cached"] : [])];
  const { stdout, truncated, lossy } = await git(ctx, "diff", ...options, ...selection(input));
  return { patch: stdout, truncated, lossy };
}
