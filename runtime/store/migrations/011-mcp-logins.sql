-- Logins to remote MCP servers. They are kept as secrets are, but apart from them, so that no tool's grant reaches one.
CREATE TABLE mcp_logins (
  server TEXT PRIMARY KEY,
  binding TEXT NOT NULL, -- A hash of the server's address and of the client, for which alone the login counts
  login TEXT NOT NULL -- JSON
) STRICT;
