-- A plan may be applied in parts, so it has any number of transfers. An id is never used again, since a transfer's
-- steps are removed some time after it.
CREATE TABLE several_transfers (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  plan TEXT NOT NULL,
  state TEXT NOT NULL, -- preparing, applying, applied, undoing, removing branches or undone
  applied_ms INTEGER NOT NULL,
  revision INTEGER, -- The stage's revision just after the apply. Null for an apply that ends its plan
  undo_revision INTEGER, -- The same for its undo
  branches TEXT NOT NULL DEFAULT '[]' -- JSON
) STRICT;

-- What a transfer does to the user's files: written before it begins, and kept for an undo.
CREATE TABLE transfer_steps (
  transfer INTEGER NOT NULL,
  part INTEGER NOT NULL,
  steps TEXT NOT NULL, -- JSON
  PRIMARY KEY (transfer, part)
) STRICT;

INSERT INTO several_transfers (id, plan, state, applied_ms) SELECT rowid, plan, state, applied_ms FROM transfers;

INSERT INTO transfer_steps
SELECT transfers.rowid, step.key / 1000, json_group_array(json(step.value) ORDER BY step.key)
FROM transfers, json_each(transfers.steps) AS step
GROUP BY transfers.rowid, step.key / 1000;

DROP TABLE transfers;
ALTER TABLE several_transfers RENAME TO transfers;
CREATE INDEX transfers_of_plan ON transfers (plan);
