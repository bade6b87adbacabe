-- Money is in millionths of a US dollar, and times are milliseconds since 1970.

PRAGMA application_id = 0x54575244;

CREATE TABLE settings (
  key TEXT PRIMARY KEY,
  value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sessions (
  id TEXT NOT NULL UNIQUE,
  token_hash TEXT NOT NULL UNIQUE,
  name TEXT,
  state TEXT NOT NULL,
  profile TEXT,
  allowed_profiles TEXT NOT NULL, -- JSON
  workspace TEXT,
  max_cost INTEGER,
  spent INTEGER NOT NULL,
  failure_streak INTEGER NOT NULL,
  breaker_open INTEGER NOT NULL,
  -- Ended jobs by state, so that no total needs a scan of the jobs.
  succeeded INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  denied INTEGER NOT NULL,
  cancelled INTEGER NOT NULL,
  unknown INTEGER NOT NULL,
  -- No event of the session comes before this one.
  first_seq INTEGER NOT NULL,
  created_ms INTEGER NOT NULL
) STRICT;

-- Frozen policies by their hash, and what the policy knew of a tool by the tool's version.
CREATE TABLE snapshots (
  id TEXT PRIMARY KEY,
  content TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE plans (
  id TEXT NOT NULL UNIQUE,
  session TEXT NOT NULL,
  state TEXT NOT NULL,
  phase TEXT NOT NULL,
  policy TEXT NOT NULL, -- snapshots.id
  profile_source TEXT NOT NULL,
  action TEXT,
  action_guardrails TEXT NOT NULL, -- JSON
  workspace TEXT,
  project TEXT NOT NULL,
  spent INTEGER NOT NULL,
  steps INTEGER NOT NULL,
  has_failed_calls INTEGER NOT NULL,
  revision INTEGER NOT NULL, -- counts the changes to its stage
  changed_files INTEGER NOT NULL,
  created_ms INTEGER NOT NULL,
  ended_ms INTEGER
) STRICT;
CREATE INDEX plans_by_session ON plans (session);
CREATE INDEX live_plans ON plans (session) WHERE ended_ms IS NULL;

-- A job is its call and, once it has ended, its outcome. So ending one appends a row, and rewrites no input.
CREATE TABLE calls (
  seq INTEGER PRIMARY KEY, -- the number that the id spells, so that the id needs no index
  id TEXT NOT NULL,
  session TEXT NOT NULL,
  plan TEXT NOT NULL,
  tool TEXT NOT NULL,
  digest TEXT NOT NULL, -- of the tool's name and the input
  step_label TEXT,
  idempotency_key TEXT,
  parent TEXT, -- the job that made a nested call
  created_ms INTEGER NOT NULL,
  step TEXT,
  tool_version TEXT,
  effect TEXT,
  idempotent INTEGER NOT NULL,
  writes INTEGER NOT NULL, -- whether it may change its plan's stage; such jobs run one at a time
  admissions INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  approval TEXT,
  state TEXT NOT NULL,
  held INTEGER NOT NULL,
  cancel_reason TEXT,
  not_before_ms INTEGER NOT NULL DEFAULT 0,
  cost INTEGER NOT NULL DEFAULT 0,
  error TEXT, -- JSON: of the last attempt
  input TEXT NOT NULL, -- JSON
  CHECK (held = 0 OR state = 'running' OR state = 'queued')
) STRICT;
CREATE UNIQUE INDEX calls_by_key ON calls (idempotency_key, session) WHERE idempotency_key IS NOT NULL;
CREATE INDEX calls_by_parent ON calls (parent) WHERE parent IS NOT NULL;

CREATE TABLE outcomes (
  seq INTEGER PRIMARY KEY, -- calls.seq
  state TEXT NOT NULL,
  cost INTEGER NOT NULL,
  ended_ms INTEGER NOT NULL,
  error TEXT, -- JSON
  output TEXT -- JSON
) STRICT;

CREATE VIEW jobs AS
SELECT
  seq AS rowid, id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms, step, tool_version,
  effect, idempotent, writes, admissions, attempts, approval, cancel_reason, not_before_ms, ended_ms, input, output,
  ifnull(outcomes.state, calls.state) AS state,
  ifnull(outcomes.cost, calls.cost) AS cost,
  iif(ended_ms IS NULL, calls.error, outcomes.error) AS error,
  -- A hold cannot outlive its job.
  iif(ended_ms IS NULL, held, 0) AS held
FROM calls LEFT JOIN outcomes USING (seq);

-- One row. Of the jobs up to `through`, only those in `open` may not have ended.
CREATE TABLE job_census (
  through INTEGER NOT NULL,
  open TEXT NOT NULL -- JSON: their seqs
) STRICT;
INSERT INTO job_census VALUES (0, '[]');

-- Only steps that have a label or were retried: any other is one call with no retries.
CREATE TABLE steps (
  plan TEXT NOT NULL,
  step TEXT NOT NULL,
  calls INTEGER NOT NULL,
  retries INTEGER NOT NULL,
  PRIMARY KEY (plan, step)
) STRICT, WITHOUT ROWID;

-- Calls that failed with no successful change since. To repeat one is to retry its step.
CREATE TABLE failed_calls (
  plan TEXT NOT NULL,
  digest TEXT NOT NULL,
  step TEXT NOT NULL,
  UNIQUE (plan, digest, step)
) STRICT;

CREATE TABLE approvals (
  id TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  session TEXT NOT NULL,
  plan TEXT NOT NULL,
  job TEXT,
  tool TEXT NOT NULL,
  covers TEXT NOT NULL, -- the version of what was shown; the approval holds for no other
  cost INTEGER NOT NULL,
  grounds TEXT NOT NULL, -- JSON: the questions, the confidence and its factors
  state TEXT NOT NULL,
  reason TEXT,
  created_ms INTEGER NOT NULL,
  expires_ms INTEGER,
  decided_ms INTEGER,
  input TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX pending_approvals ON approvals (expires_ms) WHERE state = 'pending';

CREATE TABLE spend (
  day TEXT NOT NULL,
  plan TEXT NOT NULL,
  item TEXT NOT NULL, -- a tool's name, or "recorded:" and a label
  session TEXT NOT NULL,
  micros INTEGER NOT NULL,
  charges INTEGER NOT NULL,
  PRIMARY KEY (day, plan, item)
) STRICT, WITHOUT ROWID;

CREATE TABLE recorded_costs (
  session TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (session, idempotency_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE track_records (
  project TEXT NOT NULL,
  tool TEXT NOT NULL,
  outcomes TEXT NOT NULL, -- the last jobs, oldest first: 1 for a success, 0 for a failure
  successes INTEGER NOT NULL,
  PRIMARY KEY (project, tool)
) STRICT, WITHOUT ROWID;

CREATE TABLE projects (
  project TEXT PRIMARY KEY,
  applied_plans INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE profiles (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  definition TEXT NOT NULL, -- JSON
  PRIMARY KEY (kind, name)
) STRICT;

CREATE TABLE events (
  seq INTEGER PRIMARY KEY,
  at TEXT NOT NULL,
  type TEXT NOT NULL,
  session TEXT,
  plan TEXT,
  job TEXT,
  guard_name TEXT,
  result TEXT,
  reason TEXT,
  context TEXT NOT NULL, -- JSON
  hash TEXT NOT NULL
) STRICT;

-- Coarse indexes: the blocks of `seq` in which a plan has rows.
CREATE TABLE event_blocks (
  plan TEXT NOT NULL,
  block INTEGER NOT NULL,
  PRIMARY KEY (plan, block)
) STRICT, WITHOUT ROWID;

CREATE TABLE job_blocks (
  plan TEXT NOT NULL,
  block INTEGER NOT NULL,
  PRIMARY KEY (plan, block)
) STRICT, WITHOUT ROWID;

-- Values are kept as they are: the mode of the home is what protects them.
CREATE TABLE secrets (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL,
  hosts TEXT NOT NULL, -- JSON
  set_ms INTEGER NOT NULL
) STRICT;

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

-- The tools of upstream MCP servers. One is suspended while what is offered is not what was accepted.
CREATE TABLE mcp_tools (
  server TEXT NOT NULL,
  name TEXT NOT NULL,
  accepted TEXT NOT NULL, -- JSON
  offered TEXT, -- JSON; NULL while the server does not list it
  PRIMARY KEY (server, name)
) STRICT;

-- How far each reader of the audit log has come.
CREATE TABLE readers (
  name TEXT PRIMARY KEY,
  seq INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The audit log summed by the minute, so that no chart or report needs a scan of it.
CREATE TABLE activity (
  minute_ms INTEGER NOT NULL,
  plan TEXT NOT NULL,
  type TEXT NOT NULL,
  tool TEXT NOT NULL, -- empty where the event names none
  rule TEXT NOT NULL, -- likewise
  events INTEGER NOT NULL,
  micros REAL NOT NULL, -- whole, but a sum of absurd costs must not overflow
  PRIMARY KEY (minute_ms, plan, type, tool, rule)
) STRICT, WITHOUT ROWID;

-- Jobs that ended `unknown` and have had no verdict. The verdict itself is an event.
CREATE TABLE unknown_jobs (
  job TEXT NOT NULL UNIQUE
) STRICT;

-- One-time links to the page, and the browsers that have used one.
CREATE TABLE logins (
  hash TEXT PRIMARY KEY,
  kind TEXT NOT NULL, -- link or browser
  expires_ms INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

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
