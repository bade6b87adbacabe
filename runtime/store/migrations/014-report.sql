-- The latest of the events that a row sums, from which a report takes a refusal's or a warning's job and reason.
ALTER TABLE activity ADD COLUMN last_seq INTEGER NOT NULL DEFAULT 0;

UPDATE activity SET last_seq = latest.seq
FROM (
  SELECT max(seq) AS seq, unixepoch(at) / 60 * 60000 AS minute_ms, plan, type, ifnull(context ->> 'tool', '') AS tool,
    ifnull(guard_name, '') AS rule
  FROM events WHERE result IN ('denied', 'warning') OR type = 'process.changes_dropped'
  GROUP BY 2, 3, 4, 5, 6
) AS latest
WHERE (activity.minute_ms, activity.plan, activity.type, activity.tool, activity.rule)
  = (latest.minute_ms, latest.plan, latest.type, latest.tool, latest.rule);

-- Each apply that changed something, and each undo. Like the sums, it is filled from the log and outlasts a prune.
CREATE TABLE applies (
  at_ms INTEGER NOT NULL,
  plan TEXT NOT NULL,
  type TEXT NOT NULL, -- of its event
  files INTEGER NOT NULL,
  branches TEXT NOT NULL -- JSON: their names
) STRICT;
CREATE INDEX applies_by_time ON applies (at_ms);
CREATE INDEX applies_by_plan ON applies (plan);

INSERT INTO applies
SELECT unixepoch(at) * 1000, plan, type, coalesce(context ->> 'files', (SELECT changed_files FROM plans WHERE id = plan), 0),
  ifnull(context -> 'branches', '[]')
FROM events
WHERE seq <= (SELECT seq FROM readers WHERE name = 'activity')
  AND type IN ('plan.applied', 'plan.partly_applied', 'plan.undone')
  AND (type = 'plan.undone' OR context ->> 'files' > 0 OR context -> 'branches' IS NOT NULL)
ORDER BY seq;

-- Of the applies whose events were pruned, the sums still know the minute.
INSERT INTO applies
SELECT minute_ms, plan, type, changed_files, '[]' FROM activity JOIN plans ON plans.id = plan
WHERE type IN ('plan.applied', 'plan.undone') AND changed_files > 0
  AND NOT EXISTS (SELECT 1 FROM applies WHERE applies.plan = activity.plan AND applies.type = activity.type);

CREATE INDEX refused_hosts ON events (at) WHERE type = 'host.refused';
