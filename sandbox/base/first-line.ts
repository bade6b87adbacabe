/** Of an MCP server's failure, an agent may see only this: the rest is the server's stderr, and may hold keys. */
export const firstLine = (text = ""): string => text.split("\n", 1)[0] ?? "";
