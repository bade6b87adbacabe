-- What the agent calls itself, and the command that made the session: `mcp`, `run` or `wrap`.
ALTER TABLE sessions ADD COLUMN client TEXT;
ALTER TABLE sessions ADD COLUMN made_by TEXT;
ALTER TABLE sessions ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;
-- It is revoked, or it was made for one command and has no open plan.
ALTER TABLE sessions ADD COLUMN has_ended INTEGER NOT NULL DEFAULT 0;
-- It is revoked, and `toolward mcp` may not make its client another.
ALTER TABLE sessions ADD COLUMN locked_out INTEGER NOT NULL DEFAULT 0;
-- Parts of `spent`. The rest went to tools.
ALTER TABLE sessions ADD COLUMN spent_on_models INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN spent_elsewhere INTEGER NOT NULL DEFAULT 0;
-- The last call that a cap refused, until a call that costs money is admitted.
ALTER TABLE sessions ADD COLUMN refused_plan TEXT;
ALTER TABLE sessions ADD COLUMN refused_micros INTEGER NOT NULL DEFAULT 0;
-- When its latest job ended.
ALTER TABLE sessions ADD COLUMN last_job_ms INTEGER;

CREATE INDEX spend_by_session ON spend (session);
CREATE INDEX model_usage_by_session ON model_usage (session);

UPDATE sessions SET made_by = substr(name, length('toolward ') + 1) WHERE name IN ('toolward run', 'toolward wrap');
UPDATE sessions SET
  has_ended = state = 'revoked'
    OR made_by NOT NULL AND NOT EXISTS (SELECT 1 FROM plans WHERE session = sessions.id AND ended_ms IS NULL),
  spent_on_models = min(spent, (SELECT CAST(total(micros) AS INTEGER) FROM model_usage WHERE session = sessions.id)),
  spent_elsewhere = (SELECT CAST(total(micros) AS INTEGER) FROM spend WHERE session = sessions.id AND item GLOB 'recorded:*');
UPDATE sessions SET made_by = 'mcp' WHERE name = 'toolward mcp';

CREATE INDEX sessions_by_end ON sessions (has_ended);
CREATE INDEX sessions_by_name ON sessions (name, has_ended);
CREATE INDEX sessions_by_client ON sessions (client, has_ended);
