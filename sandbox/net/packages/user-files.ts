// Reads the user's own files of settings. One that is missing, unreadable or too large counts as empty.
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parse } from "yaml";
import { SANDBOX_LIMITS } from "../../base/limits.ts";

export type Table = Record<string, unknown>;

export function readText(path: string): string {
  try {
    // Reading a FIFO would stop the daemon.
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > SANDBOX_LIMITS.package_settings_bytes) return "";
    return legacyHookDecode(readFileSync(path)).replace(/\r\n?/g, "\n").replaceAll("\0", "");
  } catch {
    return "";
  }
}

/** It prints no warning, since one would quote the file in the daemon's log. */
export const parseYaml = (text: string): unknown => parse(text, { logLevel: "error", uniqueKeys: false });

export const tableOf = (value: unknown): Table =>
  value && typeof value === "object" && !Array.isArray(value) ? (value as Table) : {};

export const textOf = (value: unknown): string | undefined =>
  typeof value === "string" && value !== "" ? value : undefined;

/** The entries of `table` that are named in `keys` and hold a single value. */
export function picked(table: Table, keys: string[]): Record<string, string | number | boolean> {
  const isSingle = (key: string): boolean => ["string", "number", "boolean"].includes(typeof table[key]);
  return Object.fromEntries(keys.filter(isSingle).map((key) => [key, table[key] as string]));
}

/** Changes each value of a table of tables. */
export function mapTables(tables: unknown, change: (table: Table, name: string) => Table): Table {
  return Object.fromEntries(
    Object.entries(tableOf(tables)).map(([name, table]) => [name, change(tableOf(table), name)]),
  );
}

export const words = (text: string): string[] => text.split(/\s+/).filter(Boolean);

/** Undefined for a relative path, which could lead into whichever workspace the daemon was started in. */
export function absolutePath(value: unknown): string | undefined {
  const path = textOf(value)?.replace(/^~(?=\/|$)/, homedir);
  return path && isAbsolute(path) ? path : undefined;
}

export const inHome = (path: string): string => join(homedir(), path);

export const inConfigHome = (path: string): string =>
  join(absolutePath(process.env.XDG_CONFIG_HOME) ?? inHome(".config"), path);

export const inConfigDirs = (path: string): string[] =>
  (process.env.XDG_CONFIG_DIRS || "/etc/xdg")
    .split(":")
    .flatMap((folder) => absolutePath(folder) ?? [])
    .map((folder) => join(folder, path));
