-- What each revision of a stage changed, in brief. Unlike its edits, this outlasts the plan, for the plan's story.
CREATE TABLE revision_summaries (
  plan TEXT NOT NULL,
  seq INTEGER NOT NULL, -- the event that follows the revision, and tells of it
  revision INTEGER NOT NULL,
  cause TEXT NOT NULL, -- job, agent, background, merge, rollback or transfer
  job TEXT,
  same_as INTEGER, -- an earlier revision at which the plan saw the same files
  file_count INTEGER NOT NULL,
  files TEXT NOT NULL, -- JSON: the first few, as [path, change, files in it if it is a folder]
  PRIMARY KEY (plan, seq, revision)
) STRICT, WITHOUT ROWID;
CREATE INDEX repeated_revisions ON revision_summaries (plan, revision, same_as) WHERE same_as IS NOT NULL;

-- Short forms of large inputs and outputs, so that a list of jobs need not load those.
CREATE TABLE abridged_jobs (
  seq INTEGER NOT NULL, -- calls.seq
  part TEXT NOT NULL, -- input or output
  json TEXT NOT NULL,
  PRIMARY KEY (seq, part)
) STRICT;
