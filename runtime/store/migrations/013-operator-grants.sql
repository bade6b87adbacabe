-- The approvals that the operator asked to have remembered. A row is removed when its grant ends.
CREATE TABLE operator_grants (
  id TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL, -- tool or host
  name TEXT NOT NULL, -- the tool's name, or the host as an entry of allowed_hosts
  version TEXT, -- the tool's; the grant holds for no other
  scope TEXT NOT NULL, -- plan, session or project: which of the next three it holds for
  plan TEXT NOT NULL,
  session TEXT NOT NULL,
  workspace TEXT,
  approval TEXT NOT NULL, -- a prune may have removed it
  created_ms INTEGER NOT NULL
) STRICT;
