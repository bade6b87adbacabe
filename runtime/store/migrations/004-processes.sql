-- The background processes of open plans. A row outlasts a restart, so that the process can be reported as ended.
CREATE TABLE processes (
  id TEXT NOT NULL UNIQUE,
  session TEXT NOT NULL,
  plan TEXT NOT NULL,
  job TEXT NOT NULL, -- the job that started it
  command TEXT NOT NULL,
  cwd TEXT NOT NULL,
  tty INTEGER NOT NULL,
  started_ms INTEGER NOT NULL,
  ended_ms INTEGER,
  exit_code INTEGER, -- null if no daemon saw it end
  end_reason TEXT -- why Toolward ended it, if it did
) STRICT;
CREATE INDEX processes_by_plan ON processes (plan);
