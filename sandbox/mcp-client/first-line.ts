/**
 * The first line of a server's failure, which is all that an agent may see.
 * The rest is its stderr, and may hold keys.
 */
export const firstLine = (cause = ""): string => cause.split("\n", 1)[0] ?? "";
