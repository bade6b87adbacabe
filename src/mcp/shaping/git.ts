import { continuationOf, type Input, joined, LOSSY, pathText, type Shaped } from "./shaped.ts";

interface Marks {
  truncated?: true;
  lossy?: true;
}

interface Commit {
  hash: string;
  author: string;
  date: string;
  subject: string;
}

const SHORT_HASH_CHARS = 12;

const withMarks = (text: string, { truncated, lossy }: Marks): string =>
  joined(text, truncated && "[The middle was too long to keep.]", lossy && LOSSY);

export const gitDiffText = (diff: Marks & { patch: string }): Shaped => ({
  text: withMarks(diff.patch || "[No differences.]", diff),
});

export function gitStatusText(
  status: Marks & { branch: string; files: { path: string; status: string }[] },
): Shaped {
  const lines = status.files.map((file) => `${file.status} ${pathText(file.path)}\n`).join("");
  return { text: withMarks(`## ${status.branch}\n${lines || "[No changes.]"}`, status) };
}

export function gitLogText(log: Marks & { commits: Commit[]; next_offset?: number }, input: Input): Shaped {
  const lines = log.commits.map(
    ({ hash, date, author, subject }) =>
      `${hash.slice(0, SHORT_HASH_CHARS)} ${date.split("T")[0]} ${author}: ${subject}\n`,
  );
  return {
    text: withMarks(lines.join("") || "[No commits.]", log),
    continuation: continuationOf("git_log", input, log.next_offset),
  };
}
