-- A large revision is written in parts, ahead of the commit that makes it count. A row whose revision is above its
-- plan's is such a part, and counts for nothing.
CREATE TABLE revision_parts (
  plan TEXT NOT NULL,
  revision INTEGER NOT NULL,
  part INTEGER NOT NULL,
  job TEXT, -- Null for a rollback, a merge, an apply, or what a background process wrote
  edits TEXT NOT NULL, -- JSON: [path, change or null], with one character for each byte of a path
  PRIMARY KEY (plan, revision, part)
) STRICT;

-- A revision was made by the last job that started from the one before it, if that job succeeded.
INSERT INTO revision_parts
SELECT plan, revision, 0, (
  SELECT job FROM checkpoints
  WHERE checkpoints.plan = stage_edits.plan AND checkpoints.revision = stage_edits.revision - 1
  ORDER BY rowid DESC LIMIT 1
), edits
FROM stage_edits ORDER BY rowid;
UPDATE revision_parts SET job = NULL WHERE job NOT IN (SELECT id FROM jobs WHERE writes AND state = 'succeeded');

DROP TABLE stage_edits;
ALTER TABLE revision_parts RENAME TO stage_edits;
