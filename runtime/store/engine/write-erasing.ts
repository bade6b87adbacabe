import type { Statement } from "better-sqlite3";
import type { Committer } from "./committer.ts";

function withPragma({ db }: Committer, name: string, value: number, work: () => void): void {
  const before = db.pragma(name, { simple: true });
  db.pragma(`${name} = ${value}`);
  try {
    work();
  } finally {
    db.pragma(`${name} = ${before}`);
  }
}

/** For secrets. SQLite leaves old rows in free space and in its write-ahead log, unless it is told otherwise. */
export function writeErasing(committer: Committer, statement: Statement, params: unknown): void {
  withPragma(committer, "secure_delete", 1, () => committer.write(statement, params));
  // The daemon must not wait for a reader. If there is one, later writes overwrite the log.
  committer.afterCommit(() =>
    withPragma(committer, "busy_timeout", 0, () => committer.db.pragma("wal_checkpoint(TRUNCATE)")),
  );
}
