import type { Context } from "toolward/tool";
import { git, selection } from "../shared/git.ts";

interface Input {
  ref?: string;
  path?: string;
  offset?: number;
  limit?: number;
}

interface Output {
  commits: { hash: string; author: string; date: string; subject: string }[];
  next_offset?: number;
  lossy?: true;
}

export async function execute({ offset = 0, limit = 20, ...input }: Input, ctx: Context): Promise<Output> {
  const paging = [`--skip=${offset}`, `--max-count=${limit + 1}`];
  const { stdout, lossy } = await git(
    ctx,
    "log",
    "-z",
    "--no-show-signature",
    "--encoding=UTF-8",
    "--format=%H%n%an%n%aI%n%s",
    ...paging,
    ...selection(input),
  );
  const commits = stdout
    .split("\0")
    .filter(Boolean)
    .map((record) => {
      const [hash = "", author = "", date = "", subject = ""] = record.split("\n");
      return { hash, author, date, subject };
    });
  return {
    commits: commits.slice(0, limit),
    next_offset: commits.length > limit ? offset + limit : undefined,
    lossy,
  };
}
