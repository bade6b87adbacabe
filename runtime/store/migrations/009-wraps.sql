-- Each run of `toolward wrap`. Unlike its row in `processes`, it outlasts its plan. The lists are JSON.
CREATE TABLE wraps (
  process TEXT PRIMARY KEY,
  plan TEXT NOT NULL,
  job TEXT NOT NULL,
  command TEXT NOT NULL,
  client TEXT,
  checkpoints TEXT NOT NULL,
  started_ms INTEGER NOT NULL,
  ended_ms INTEGER,
  exit_code INTEGER,
  end_reason TEXT,
  blocked_hosts TEXT NOT NULL
) STRICT;

CREATE INDEX wraps_by_plan ON wraps (plan);
