// Finds the servers in a client's file: whose format it is, where each is listed, and for which project.
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { isObject } from "../../../runtime/base/json.ts";
import { isToml, readSettings, type Settings } from "../files/settings.ts";
import { type KeyPath, valueAt } from "../files/splice.ts";

/** VS Code's and Cursor's variables are understood in all JSON files, so those two need no dialect. */
export type Dialect = "claude" | "codex" | "gemini" | "common";

export interface ClientServer {
  name: string;
  entry: unknown;
  file: string;
  /** Where the entry is in the file. */
  path: KeyPath;
  /** All of the file. */
  settings: Settings;
  dialect: Dialect;
  /** Undefined for a server that the client starts in every project. */
  project: string | undefined;
}

const SECTIONS: KeyPath[] = [
  ["mcpServers"],
  ["mcp_servers"],
  ["servers"],
  ["mcp", "servers"],
  ["mcp.servers"],
  ["settings", "mcp", "servers"],
  ["customizations", "vscode", "mcp", "servers"],
];
const PROJECT_FOLDERS = [".codex", ".cursor", ".devcontainer", ".gemini", ".vscode"];
const GEMINI_KEYS = ["httpUrl", "includeTools", "excludeTools", "trust"];

export const realFolder = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));

export const homeFile = (path: string): string => join(homedir(), path);
export const claudeFolder = (): string => process.env.CLAUDE_CONFIG_DIR || homeFile(".claude");
export const claudeState = (): string => join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json");
export const codexFolder = (): string => process.env.CODEX_HOME || homeFile(".codex");
export const geminiFolder = (): string => join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini");

function dialectOf(file: string, settings: Settings): Dialect {
  if (isToml(file)) return "codex";
  if ([".mcp.json", ".claude.json"].includes(basename(file)) || isObject(settings.projects)) return "claude";
  const keys = Object.values(Object(settings.mcpServers)).flatMap((entry) => Object.keys(Object(entry)));
  const isGemini =
    basename(dirname(file)) === ".gemini" ||
    (isObject(settings.mcpServers) && (basename(file) === "settings.json" || isObject(settings.mcp))) ||
    GEMINI_KEYS.some((key) => keys.includes(key));
  return isGemini ? "gemini" : "common";
}

function projectOf(file: string): string | undefined {
  const folder = dirname(file);
  if ([codexFolder(), geminiFolder()].map(realFolder).includes(realFolder(folder))) return undefined;
  if (/^\.mcp\.json$|\.code-workspace$/.test(basename(file))) return realFolder(folder);
  const project = PROJECT_FOLDERS.includes(basename(folder)) ? realFolder(dirname(folder)) : undefined;
  return project === realFolder(homedir()) ? undefined : project;
}

/** A plugin's `.mcp.json` may be the section itself. */
const isSection = (settings: Settings): boolean =>
  Object.values(settings).some((entry) => isObject(entry) && (entry.command ?? entry.url) !== undefined);

/** Undefined if the file has no section of servers at all. */
export function serversIn(given: string): ClientServer[] | undefined {
  const settings = readSettings(given);
  const file = resolve(given);
  const project = projectOf(file);
  const sections = [
    ...SECTIONS.map((path) => ({ path, project })),
    ...Object.keys(Object(settings.projects)).map((folder) => ({
      path: ["projects", folder, "mcpServers"],
      project: realFolder(folder),
    })),
  ].filter(({ path }) => isObject(valueAt(settings, path)));
  if (sections.length === 0 && isSection(settings)) sections.push({ path: [], project });
  const common = { file, settings, dialect: dialectOf(file, settings) };
  const servers = sections.flatMap(({ path, project }) =>
    Object.entries(Object(valueAt(settings, path))).map(([name, entry]) => ({
      ...common,
      name,
      entry,
      path: [...path, name],
      project,
    })),
  );
  const line = valueAt(settings, ["mcp", "serverCommand"]);
  if (line) servers.push({ ...common, name: "mcp", entry: line, path: ["mcp", "serverCommand"], project });
  return sections.length > 0 || line ? servers : undefined;
}
