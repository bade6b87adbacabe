// What a client forbids or asks about outside a server's own entry. Behind the gate a tool has another name, so
// these rules would no longer match it: they have to come along.
import { existsSync, globSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import picomatch from "picomatch";
import { messageOf } from "../../../runtime/base/errors.ts";
import { isObject } from "../../../runtime/base/json.ts";
import { readSettings, type Settings } from "../files/settings.ts";
import { type KeyPath, valueAt } from "../files/splice.ts";
import {
  type ClientServer,
  claudeFolder,
  claudeState,
  geminiFolder,
  homeFile,
  realFolder,
} from "./client-servers.ts";
import { Unfit } from "./unfit.ts";

export interface ClientRule {
  decision: "deny" | "ask";
  /** A tool's name, or a pattern with `*`. */
  tool: string;
  /** The setting and its file. */
  source: string;
}

type Sheet = { file: string; settings: Settings };

function sheets(...files: string[]): Sheet[] {
  try {
    return [...new Set(files)].filter(existsSync).map((file) => ({ file, settings: readSettings(file) }));
  } catch (error) {
    throw new Unfit(`its client's rules cannot be read: ${messageOf(error)}`);
  }
}

const textsIn = (value: unknown): string[] => [value].flat().filter((it) => typeof it === "string");

/** The rules of the list at `path`. `toolOf` says which of this server's tools an item means, if any. */
function listed(
  { file, settings }: Sheet,
  path: KeyPath,
  decision: ClientRule["decision"],
  toolOf: (item: string) => string | undefined,
): ClientRule[] {
  return textsIn(valueAt(settings, path))
    .flatMap((item) => toolOf(item) ?? [])
    .map((tool) => ({ decision, tool, source: `${path.slice(-2).join(".")} in ${file}` }));
}

/** The tool in a name such as `mcp__SERVER__TOOL`, given the start up to the tool. */
function toolAfter(start: string, name: string): string | undefined {
  if (name.startsWith(start)) return name.slice(start.length);
  return name.endsWith("*") && name !== "*" && start.startsWith(name.slice(0, -1)) ? "*" : undefined;
}

function claudeRules({ name, file, settings }: ClientServer, folder: string): ClientRule[] {
  const whole = (item: string): string | undefined => (item === name ? "*" : undefined);
  const server = `mcp__${name.replace(/[^\w-]/g, "_")}`;
  const toolOf = (item: string): string | undefined =>
    item === server ? "*" : toolAfter(`${server}__`, item);
  const isShared = basename(file) === ".mcp.json";
  const ofProject = (isShared ? sheets(claudeState()) : [{ file, settings }]).flatMap((state) =>
    Object.keys(Object(state.settings.projects))
      .filter((key) => realFolder(key) === folder)
      .map((key) => ({
        file: `${state.file}, for ${key}`,
        settings: Object(valueAt(state.settings, ["projects", key])),
      })),
  );
  const own = ["settings.json", "settings.local.json"].map((it) => join(folder, ".claude", it));
  return [...ofProject, ...sheets(join(claudeFolder(), "settings.json"), ...own)].flatMap((sheet) => [
    ...listed(sheet, ["disabledMcpServers"], "deny", whole),
    ...(isShared ? listed(sheet, ["disabledMcpjsonServers"], "deny", whole) : []),
    ...listed(sheet, ["permissions", "deny"], "deny", toolOf),
    ...listed(sheet, ["permissions", "ask"], "ask", toolOf),
  ]);
}

function geminiPolicies(name: string, toolOf: (item: string) => string | undefined, folder: string) {
  const files = [geminiFolder(), join(folder, ".gemini")].flatMap((it) =>
    globSync("policies/*.toml", { cwd: it }).map((path) => join(it, path)),
  );
  return sheets(...files).flatMap(({ file, settings }) =>
    [settings.rule]
      .flat()
      .filter(isObject)
      .filter(({ decision, mcpName = "*" }) => decision !== "allow" && [name, "*"].includes(`${mcpName}`))
      .flatMap(({ decision, mcpName, toolName = "*" }) =>
        textsIn(toolName)
          .flatMap((item) => (mcpName ? item : (toolOf(item) ?? [])))
          .map(
            (tool): ClientRule => ({ decision: decision === "deny" ? "deny" : "ask", tool, source: file }),
          ),
      ),
  );
}

function geminiRules({ name, file, settings }: ClientServer, folder: string): ClientRule[] {
  const id = name.trim().toLowerCase();
  const whole = (item: string): string | undefined => (item.trim().toLowerCase() === id ? "*" : undefined);
  const toolOf = (item: string): string | undefined =>
    toolAfter(`mcp_${name}_`, item) ?? toolAfter(`${name}__`, item);
  // A plain name excludes a tool of that name from every server.
  const excluded = (item: string): string | undefined =>
    toolOf(item) ?? /^(?!mcp_|.*__)[\w.-]+$/.exec(item)?.[0];
  const others = [geminiFolder(), join(folder, ".gemini")].map((it) => join(it, "settings.json"));
  const all = [{ file, settings }, ...sheets(...others.filter((it) => it !== file))];
  const off = (source: string): ClientRule => ({ decision: "deny", tool: "*", source });
  const notAllowed = (sheet: Sheet, path: KeyPath): ClientRule[] => {
    const allowed = textsIn(valueAt(sheet.settings, path));
    return allowed.length > 0 && !allowed.some(whole) ? [off(`${path.join(".")} in ${sheet.file}`)] : [];
  };
  return [
    ...all.flatMap((sheet) => [
      ...[["mcp", "excluded"], ["excludeMCPServers"]].flatMap((path) => listed(sheet, path, "deny", whole)),
      ...[["mcp", "allowed"], ["allowMCPServers"]].flatMap((path) => notAllowed(sheet, path)),
      ...[["tools", "exclude"], ["excludeTools"]].flatMap((path) => listed(sheet, path, "deny", excluded)),
    ]),
    ...sheets(join(geminiFolder(), "mcp-server-enablement.json"))
      .filter((sheet) => valueAt(sheet.settings, [id, "enabled"]) === false)
      .map((sheet) => off(sheet.file)),
    ...geminiPolicies(name, toolOf, folder),
  ];
}

function cursorRules({ name }: ClientServer, folder: string): ClientRule[] {
  const toolOf = (item: string): string | undefined => {
    const [, server, tool] = /^Mcp\((.+?):(.+)\)$/.exec(item) ?? [];
    return server && picomatch.isMatch(name, server) ? tool : undefined;
  };
  return sheets(homeFile(".cursor/cli-config.json"), join(folder, ".cursor/cli.json")).flatMap((sheet) =>
    listed(sheet, ["permissions", "deny"], "deny", toolOf),
  );
}

/** A server for all projects will reach each, so it keeps to the rules of all that its file names. */
function foldersOf({ project, settings }: ClientServer): string[] {
  if (project) return [project];
  return [...new Set([".", ...Object.keys(Object(settings.projects))].filter(existsSync).map(realFolder))];
}

/** The user's own rules, and those of the server's project or else of the current folder. */
export function rulesFor(server: ClientServer): ClientRule[] {
  if (server.dialect === "claude") return foldersOf(server).flatMap((folder) => claudeRules(server, folder));
  const folder = server.project ?? realFolder(".");
  if (server.dialect === "gemini") return geminiRules(server, folder);
  return basename(dirname(server.file)) === ".cursor" ? cursorRules(server, folder) : [];
}
