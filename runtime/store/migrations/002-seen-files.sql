-- The version of each of the user's files that an agent has last read, from which its next write starts.
CREATE TABLE seen_files (
  owner TEXT NOT NULL, -- an open plan; or a session, for what its ended plans read and applied
  path TEXT NOT NULL, -- one character for each byte
  seen TEXT NOT NULL, -- JSON; null where it found nothing
  PRIMARY KEY (owner, path)
) STRICT, WITHOUT ROWID;
