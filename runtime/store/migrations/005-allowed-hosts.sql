-- The hosts that the jails of a session's plans may reach.
ALTER TABLE sessions ADD COLUMN allowed_hosts TEXT NOT NULL DEFAULT '[]'; -- JSON
-- An approval of this kind covers a host.
CREATE INDEX host_approvals ON approvals (session, state, covers) WHERE kind = 'host';
