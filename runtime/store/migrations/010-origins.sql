-- JSON: how the call arrived, and the caller's place in a trace. Only the exporter of traces reads it.
ALTER TABLE calls ADD COLUMN origin TEXT;
