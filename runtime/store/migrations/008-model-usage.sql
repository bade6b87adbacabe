-- What requests to models have used and cost. `unmetered` counts those that were charged their hold, for want of usage.
CREATE TABLE model_usage (
  day TEXT NOT NULL,
  plan TEXT NOT NULL,
  model TEXT NOT NULL,
  session TEXT NOT NULL,
  requests INTEGER NOT NULL,
  unmetered INTEGER NOT NULL,
  micros REAL NOT NULL, -- whole numbers, but a sum of these can never overflow
  input REAL NOT NULL,
  output REAL NOT NULL,
  cache_read REAL NOT NULL,
  cache_write REAL NOT NULL,
  PRIMARY KEY (day, plan, model)
) STRICT, WITHOUT ROWID;

-- The same by the minute, for the report.
CREATE TABLE model_activity (
  minute_ms INTEGER NOT NULL,
  model TEXT NOT NULL,
  requests INTEGER NOT NULL,
  unmetered INTEGER NOT NULL,
  micros REAL NOT NULL,
  input REAL NOT NULL,
  output REAL NOT NULL,
  cache_read REAL NOT NULL,
  cache_write REAL NOT NULL,
  PRIMARY KEY (minute_ms, model)
) STRICT, WITHOUT ROWID;
