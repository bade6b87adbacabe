// The reference memory server keeps a file beside its own code. In a jail it would start, and fail at each write.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the config
import { isAbsolute } from "node:path";
import { expandKnown } from "../../runtime/mcp-servers/variables.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import type { ServerEntry } from "./config-file.ts";

const IN_WORKSPACE = "${workspace}/memory.jsonl";

const isJailedMemory = ({ command, args = [], jail }: ServerEntry): boolean =>
  jail !== false &&
  [command, ...args].some((word) => /(@modelcontextprotocol\/|\bmcp-)server-memory(?![\w-])/.test(`${word}`));

export const withMemoryFile = (server: ServerEntry): ServerEntry =>
  isJailedMemory(server) ? { ...server, env: { MEMORY_FILE_PATH: IN_WORKSPACE, ...server.env } } : server;

export const memoryCaution = ({ env }: ServerEntry): string | false =>
  env?.MEMORY_FILE_PATH === IN_WORKSPACE &&
  "keeps its memory in each workspace's memory.jsonl; to go on with an earlier memory, copy its file there";

/** Why its writes would fail, if the user has named a file that no jail can write. */
export function memoryFault(server: ServerEntry): string | undefined {
  const path = expandKnown(`${server.env?.MEMORY_FILE_PATH}`);
  const isWritable =
    path.startsWith("${workspace}") || (server.project && isAbsolute(path) && isWithin(server.project, path));
  if (!isJailedMemory(server) || isWritable) return undefined;
  return `a jailed server can write only in the workspace, and its MEMORY_FILE_PATH is ${path}. Without that variable, it uses ${IN_WORKSPACE}.`;
}
