// The user's settings for uv, which does not read pip's.
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse, stringify } from "smol-toml";
import { basicHeader, type ManagerSettings } from "./manager-settings.ts";
import { pipRoutes } from "./routes.ts";
import {
  absolutePath,
  inConfigDirs,
  inConfigHome,
  picked,
  type Table,
  tableOf,
  textOf,
  words,
} from "./user-files.ts";

const FILE = ".config/uv/uv.toml";
const PASSED_KEYS = words(`
  no-index offline native-tls index-strategy resolution prerelease exclude-newer no-build compile-bytecode
  python-preference python-downloads`);
const PASSED_VARIABLES = words(`
  UV_OFFLINE UV_NATIVE_TLS UV_INDEX_STRATEGY UV_RESOLUTION UV_PRERELEASE UV_EXCLUDE_NEWER UV_NO_BUILD
  UV_COMPILE_BYTECODE UV_PYTHON_PREFERENCE UV_PYTHON_DOWNLOADS UV_HTTP_TIMEOUT UV_INSECURE_HOST`);
const LOCATION_VARIABLES = words("UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS");

/** From the strongest to the weakest. */
function configFiles(): string[] {
  const named = absolutePath(process.env.UV_CONFIG_FILE);
  if (named) return [named];
  if (/^(1|true)$/i.test(process.env.UV_NO_CONFIG ?? "")) return [];
  const system = [...inConfigDirs("uv/uv.toml"), "/etc/uv/uv.toml"].find(existsSync);
  return [inConfigHome("uv/uv.toml"), ...(system ? [system] : [])];
}

function headerOfIndex(name: unknown): string | undefined {
  const prefix = `UV_INDEX_${textOf(name)?.toUpperCase().replace(/\W/g, "_")}`;
  const [user = "", password = ""] = ["USERNAME", "PASSWORD"].map((part) => process.env[`${prefix}_${part}`]);
  return user || password ? basicHeader({ user, password }) : undefined;
}

/** `folder` is where the table's file lies. */
function passed(settings: ManagerSettings, table: Table, folder: string): Table {
  const locate = (value: unknown, name?: unknown): string | undefined => {
    const location = textOf(value)?.replace(/^[\w.][^:]*$/, (path) => resolve(folder, path));
    return settings.addLocation(location, pipRoutes, headerOfIndex(name));
  };
  const listAt = (key: string): unknown[] => [table[key] ?? []].flat();
  const lists = {
    "extra-index-url": listAt("extra-index-url").flatMap((it) => locate(it) ?? []),
    "find-links": listAt("find-links").flatMap((it) => locate(it) ?? []),
    "allow-insecure-host": listAt("allow-insecure-host").filter((it) => /^[^@]+$/.test(textOf(it) ?? "")),
    // `authenticate` is left out, since uv would refuse to go on without a password of its own.
    index: listAt("index")
      .map(tableOf)
      .map((it) => ({
        ...picked(it, ["name", "default", "explicit", "format"]),
        url: locate(it.url, it.name),
      }))
      .filter(({ url }) => url),
  };
  const main = locate(table["index-url"]);
  return {
    ...picked(table, PASSED_KEYS),
    ...(main && { "index-url": main }),
    ...Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0)),
  };
}

/** As uv does it: lists are joined, and otherwise the stronger value wins. */
function merged(tables: Table[]): Table {
  const result: Table = {};
  for (const [key, value] of tables.flatMap(Object.entries)) {
    result[key] = Array.isArray(value) ? [result[key] ?? [], value].flat() : (result[key] ?? value);
  }
  return result;
}

export function readUv(settings: ManagerSettings): void {
  settings.passVariables(PASSED_VARIABLES);
  for (const variable of LOCATION_VARIABLES) {
    const separator = variable === "UV_FIND_LINKS" ? "," : " ";
    const locations = (process.env[variable] ?? "").split(separator).flatMap((entry) => {
      const [, label = "", name, url] = /^(([\w.-]+)=)?(.*)/s.exec(entry.trim()) ?? [];
      const location = settings.addLocation(url, pipRoutes, headerOfIndex(name));
      return location ? label + location : [];
    });
    if (locations.length > 0) settings.env[variable] = locations.join(separator);
  }
  const files = configFiles().map((path) => ({ path, table: settings.readTable(path, parse, FILE) }));
  const top = merged(files.map(({ path, table }) => passed(settings, table, dirname(path))));
  const pip = merged(files.map(({ path, table }) => passed(settings, tableOf(table.pip), dirname(path))));
  // The cache is a mount of its own, so hard links from it fail, and uv would warn at each install.
  settings.home_files[FILE] = stringify({ ...top, "link-mode": "copy", pip });
}
