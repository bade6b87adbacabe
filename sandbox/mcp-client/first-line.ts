/** What an agent may be told of a server's failure. The rest is what it printed, which may hold its keys. */
export const firstLine = (cause = ""): string => cause.split("\n", 1)[0] ?? "";
