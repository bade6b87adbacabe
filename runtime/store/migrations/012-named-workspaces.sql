-- The path by which the workspace was named, if that leads through a link. `workspace` is the real one.
ALTER TABLE sessions ADD COLUMN workspace_as_named TEXT;
