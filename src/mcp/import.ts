// `toolward mcp import`: from the files that MCP clients keep, into config.yaml.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the files, not of this code

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { type ParseErrorCode, parse, printParseErrorCode, visit } from "jsonc-parser";
import { isMap, parseDocument } from "yaml";
import { describeFault, RequestError } from "../../runtime/base/errors.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { faultsOf } from "../../runtime/base/validation.ts";
import { loadConfig } from "../../runtime/config/config.ts";
import { readText } from "../../runtime/config/document.ts";
import { serverSchema } from "../../runtime/config/mcp-server-config.ts";
import { foldersAbove, isWithin } from "../../sandbox/files/tree/paths.ts";

export interface Imported {
  added: string[];
  skipped: { name: string; reason: string }[];
}

type Entry = Record<string, unknown>;

/** Keys that matter only to the client that the file was written for, and are ignored. */
const CLIENT_ONLY_KEYS = [
  "type",
  "transport",
  "transportType",
  "disabled",
  "enabled",
  "autoApprove",
  "alwaysAllow",
  "timeout",
  "description",
  "trust",
  "gallery",
  "version",
  "dev",
  "source",
];

function readServers(file: string): Record<string, Entry> {
  const refuse = (why: string): RequestError => new RequestError("invalid_params", `${file}${why}`);
  const text = readText(file);
  const options = { allowTrailingComma: true };
  const onBegin = (_: number, __: number, line: number, ___: number, path: () => unknown[]): void => {
    if (path().length >= LIMITS.json_depth)
      throw refuse(`:${line + 1}: nested more than ${LIMITS.json_depth} levels deep`);
  };
  const onError = (code: ParseErrorCode, _: number, __: number, line: number): never => {
    throw refuse(`:${line + 1}: not valid JSON (${printParseErrorCode(code)})`);
  };
  visit(text, { onObjectBegin: onBegin, onArrayBegin: onBegin, onError }, options);
  const content = Object(parse(text, [], options));
  const servers = content.mcpServers ?? content.servers ?? content.mcp?.servers;
  if (typeof servers !== "object" || servers === null || Array.isArray(servers))
    throw refuse(': has no "mcpServers" or "servers" object');
  return servers;
}

const PROJECT_FILES = ["package.json", "pyproject.toml"];

/**
 * The folders that a server needs to read its own code, which the jail would hide. For each script in its
 * command, that is the script's node_modules, else its project, else its folder.
 */
function codeFolders(words: string[]): string[] | undefined {
  const scripts = words.filter(
    (word) => isAbsolute(word) && /\.([cm]?[jt]s|py)$/.test(word) && existsSync(word),
  );
  const folders = scripts.map((script) => {
    const above = foldersAbove(script).filter((folder) => !isWithin(folder, homedir()));
    const packages = above.find((folder) => basename(folder) === "node_modules");
    const project = above.findLast((folder) => PROJECT_FILES.some((file) => existsSync(join(folder, file))));
    return packages ?? project ?? above.at(-1) ?? script;
  });
  return folders.length > 0 ? folders : undefined;
}

/** Returns the server's entry in Toolward's format, or the reason why it is skipped. */
function convert(given: Entry): Entry | string {
  const spelt = JSON.stringify(given)
    .replace(/\$\{env:(\w+)\}/g, "$${$1}")
    .replaceAll("${workspaceFolder}", "${workspace}")
    .replaceAll("${userHome}", "${HOME}");
  const {
    command,
    args,
    env,
    headers,
    serverUrl,
    httpUrl,
    url = serverUrl ?? httpUrl,
    ...rest
  } = Object(JSON.parse(spelt)) as Entry;
  const words = [command, args].flat().map(String);
  const [variable] = /\$\{(?!\w+\})[^}]*\}/.exec(spelt) ?? [];
  const [unknown] = Object.keys(rest).filter((key) => !CLIENT_ONLY_KEYS.includes(key));
  if (rest.disabled === true || rest.enabled === false) return "it is disabled";
  if (words.includes("mcp") && words.some((word) => /^toolward(\.js|@.*)?$/.test(basename(word))))
    return "it is Toolward itself";
  if ([rest.type, rest.transport, rest.transportType].includes("sse"))
    return "the old SSE transport is not offered; give its Streamable HTTP address";
  if (variable)
    return `only its client can fill in ${variable}; write the value, or \${NAME} for a variable of the daemon's`;
  if (unknown) return `its "${unknown}" has no counterpart; remove that, or add the server by hand`;
  const server = JSON.parse(
    JSON.stringify({ command, args, env, url, headers, read_paths: codeFolders(words) }),
  ) as Entry;
  return faultsOf(serverSchema, server).map(describeFault).join("; ") || server;
}

/** Adds the file's servers to the config. Keeps the config's comments, and never replaces a server. */
export function importServers(file: string, configFile: string): Imported {
  const servers = readServers(file);
  loadConfig(configFile);
  const config = parseDocument(existsSync(configFile) ? readText(configFile) : "");
  const result: Imported = { added: [], skipped: [] };
  for (const [given, entry] of Object.entries(servers)) {
    const name =
      given
        .replace(/[^\w-]+/g, "-")
        .replace(/^[-_]+/, "")
        .slice(0, LIMITS.mcp_server_name_chars) || "server";
    const server = config.hasIn(["mcp_servers", name])
      ? `the config already has a server named ${name}`
      : convert(entry);
    if (typeof server === "string") result.skipped.push({ name: given, reason: server });
    else {
      if (!isMap(config.get("mcp_servers"))) config.set("mcp_servers", config.createNode({}));
      config.setIn(["mcp_servers", name], config.createNode(server));
      result.added.push(name);
    }
  }
  if (result.added.length === 0) return result;
  mkdirSync(dirname(configFile), { recursive: true, mode: 0o700 });
  writeFileSync(configFile, config.toString(), { mode: 0o600 });
  return result;
}
