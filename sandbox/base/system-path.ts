/** Where the system's own programs are looked for. Some systems keep them only on the user's PATH. */
export const systemPath = (): string => `/usr/bin:/bin:${process.env.PATH}`;
