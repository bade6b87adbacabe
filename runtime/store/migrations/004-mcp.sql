-- The tools of upstream MCP servers. One is suspended while what is offered is not what was accepted.
CREATE TABLE mcp_tools (
  server TEXT NOT NULL,
  name TEXT NOT NULL,
  accepted TEXT NOT NULL, -- JSON
  offered TEXT, -- JSON; NULL while the server does not list it
  PRIMARY KEY (server, name)
) STRICT;
