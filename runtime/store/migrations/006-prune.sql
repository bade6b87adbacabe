-- One row: the last event that a prune has removed. The chain goes on from its hash.
CREATE TABLE log_anchor (
  seq INTEGER NOT NULL,
  hash TEXT NOT NULL
) STRICT;
INSERT INTO log_anchor VALUES (0, hex(zeroblob(32)));

-- The last pruned event of each session and plan, so that only a reader who has missed one is refused.
CREATE TABLE pruned_owners (
  owner TEXT PRIMARY KEY,
  seq INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Pruned jobs whose rows stay, without input or output, while their session can resend their key.
CREATE TABLE emptied_jobs (
  session TEXT NOT NULL,
  job TEXT NOT NULL,
  PRIMARY KEY (session, job)
) STRICT, WITHOUT ROWID;
