import type { Context } from "toolward/tool";
import { git } from "../shared/git.ts";

interface Output {
  branch: string;
  /** `status` is git's two letters: one for the index, one for the working tree. */
  files: { path: string; status: string }[];
  truncated?: true;
  lossy?: true;
}

export async function execute(_: unknown, ctx: Context): Promise<Output> {
  const [{ stdout, truncated, lossy }, place] = await Promise.all([
    git(ctx, "status", "--porcelain=v1", "--branch", "--no-renames", "-z", "--", "."),
    git(ctx, "rev-parse", "--show-prefix"),
  ]);
  // git's paths start at the top of the repository, and the workspace may be a subfolder of that.
  const prefix = place.stdout.slice(0, -1);
  const [heading = "", ...records] = stdout.split("\0").slice(0, -1);
  // In truncated output, one record holds the note about the gap, and is not a path.
  const whole = truncated ? records.filter((record) => !record.includes(" bytes left out]\n")) : records;
  const files = whole.map((record) => ({
    path: record.slice(3 + prefix.length) || "./",
    status: record.slice(0, 2),
  }));
  return {
    branch: heading.replace(/^## (No commits yet on )?/, "").split("...")[0] ?? "",
    files,
    truncated,
    lossy,
  };
}
