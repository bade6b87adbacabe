import { absolutePath, inHome } from "./user-files.ts";

export interface Login {
  user: string;
  password: string;
}

export const netrcPath = (): string => absolutePath(process.env.NETRC) ?? inHome(".netrc");

/** The .netrc entry for this host. A `default` entry is left out, since it is meant for no registry. */
export function netrcLogin(netrc: string, host: string): Login | undefined {
  const text = netrc.replace(/^\s*#.*/gm, "").replace(/^\s*macdef\b.*(\n.+)*/gm, "");
  const tokens = [...text.matchAll(/"((?:\\.|[^"\\])*)"|\S+/g)].map(
    ([word, quoted]) => quoted?.replace(/\\(.)/g, "$1") ?? word,
  );
  const entries: Map<string, string>[] = [];
  for (let key = tokens.shift(); key !== undefined; key = tokens.shift()) {
    if (key === "machine" || key === "default") entries.push(new Map());
    if (/^(machine|login|password|account)$/.test(key)) entries.at(-1)?.set(key, tokens.shift() ?? "");
  }
  const entry = entries.find((it) => it.get("machine")?.toLowerCase() === host);
  return entry && { user: entry.get("login") ?? "", password: entry.get("password") ?? "" };
}
