-- For a plan that follows another: when the first plan of that series began.
ALTER TABLE plans ADD COLUMN work_began_ms INTEGER;
