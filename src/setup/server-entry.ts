import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { isObject } from "../../runtime/base/json.ts";
import type { ServerEntry } from "./config-file.ts";
import { withMemoryFile } from "./memory-server.ts";
import { withShellValues } from "./shell-variables.ts";

/** What the user gives to the servers that a command adds. */
export interface Access {
  /** The machine's whole network. */
  network?: boolean;
  hosts?: string[];
  read_paths?: string[];
  /** Writes the values of this shell's variables in the place of their names. */
  copy_env?: boolean;
}

/** Leaves out what says nothing. An empty `include_tools` says that there are no tools. */
function compact(value: object): object {
  const entries = Object.entries(value).map(([key, it]) => [key, isObject(it) ? compact(it) : it]);
  const isEmpty = (it: unknown): boolean => typeof it === "object" && Object.keys(Object(it)).length === 0;
  return Object.fromEntries(
    entries.filter(([key, it]) => it !== undefined && (key === "include_tools" || !isEmpty(it))),
  );
}

/** The entry as it is written to the config. */
export function completed(server: ServerEntry, access: Access): ServerEntry {
  const { network, hosts = [], read_paths, copy_env } = access;
  const ownHosts = Array.isArray(server.network) ? server.network : [];
  const jail = server.command !== undefined && {
    read_paths,
    network: network || [...new Set([...ownHosts, ...hosts])],
  };
  const entry = compact({ ...withMemoryFile(server), ...jail });
  return copy_env ? withShellValues(entry) : entry;
}

/** Whether the word of a command line, at this index, names a program or script by its path from the current folder. */
export const isScriptHere = (word: string, index: number): boolean =>
  (index === 0 ? word.includes("/") : /\.([cm]?[jt]s|py)$/.test(word)) &&
  !isAbsolute(word) &&
  existsSync(word);
