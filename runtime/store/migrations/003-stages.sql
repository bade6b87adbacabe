ALTER TABLE plans ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plans ADD COLUMN changed_files INTEGER NOT NULL DEFAULT 0;

-- A stage at some revision is the latest edit of each path up to it. A rollback adds edits and removes none.
CREATE TABLE stage_edits (
  plan TEXT NOT NULL,
  revision INTEGER NOT NULL,
  edits TEXT NOT NULL, -- JSON: [path, change or null], with one character for each byte of a path
  PRIMARY KEY (plan, revision)
) STRICT;

CREATE TABLE checkpoints (
  plan TEXT NOT NULL,
  id TEXT NOT NULL,
  job TEXT NOT NULL,
  tool TEXT NOT NULL,
  revision INTEGER NOT NULL,
  created_ms INTEGER NOT NULL,
  UNIQUE (plan, id)
) STRICT;

-- What an apply does to the user's files: written before it begins, and kept for an undo.
CREATE TABLE transfers (
  plan TEXT PRIMARY KEY,
  state TEXT NOT NULL, -- applying, applied or undoing
  applied_ms INTEGER NOT NULL,
  steps TEXT NOT NULL -- JSON
) STRICT;
