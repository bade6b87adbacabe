import type { Context } from "toolward/tool";
import { git, selection } from "../shared/git.ts";

interface Input {
  ref?: string;
  path?: string;
  staged?: boolean;
}

export async function execute(
  input: Input,
  ctx: Context,
): Promise<{ patch: string; truncated?: true; lossy?: true }> {
  const options = ["--no-ext-diff", "--no-textconv", ...(input.staged ? ["--cached"] : [])];
  const { stdout, truncated, lossy } = await git(ctx, "diff", ...options, ...selection(input));
  return { patch: stdout, truncated, lossy };
}
