// The user's settings for cargo.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse, stringify } from "smol-toml";
import type { ManagerSettings } from "./manager-settings.ts";
import { cargoRoutes } from "./routes.ts";
import { absolutePath, inHome, mapTables, picked, type Table, tableOf, textOf, words } from "./user-files.ts";

const FILE = ".cargo/config.toml";
const PASSED_KEYS = {
  net: ["offline", "git-fetch-with-cli"],
  http: ["timeout", "low-speed-limit", "multiplexing"],
  registry: ["default"],
  resolver: ["incompatible-rust-versions"],
  build: ["jobs", "incremental"],
};
const PASSED_VARIABLES = words(`
  CARGO_NET_OFFLINE CARGO_NET_GIT_FETCH_WITH_CLI CARGO_HTTP_TIMEOUT CARGO_HTTP_MULTIPLEXING CARGO_REGISTRY_DEFAULT
  CARGO_REGISTRIES_CRATES_IO_PROTOCOL CARGO_BUILD_JOBS CARGO_INCREMENTAL`);
/** cargo asks a private registry nothing unless it has some token. The proxy puts the real one in its place. */
const PLACEHOLDER_TOKEN = { token: "added-by-toolward", "credential-provider": "cargo:token" };

const variableOf = (registry: string, key: string): string =>
  `CARGO_REGISTRIES_${registry.toUpperCase().replaceAll("-", "_")}_${key}`;

/** Notes an index or a git repository, and returns its URL as a jail may see it. */
function addIndex(settings: ManagerSettings, value: unknown, token?: string): string | undefined {
  const [, kind = "", url = ""] = /^(sparse\+)?(.*)/s.exec(textOf(value) ?? "") ?? [];
  // An index without `sparse+` is a git repository, and git's requests get no credentials.
  const location = settings.addLocation(url, kind ? cargoRoutes : () => [], token);
  // Such as ssh://git@host/index. It is kept so that cargo still knows the registry's name.
  return location ? kind + location : /^(ssh|git):\/\/(git@)?[^@?]+$/.exec(url)?.[0];
}

function passedRegistries(settings: ManagerSettings, config: Table, credentials: Table): Table {
  const tokenOf = (name: string): string | undefined =>
    [
      process.env[variableOf(name, "TOKEN")],
      ...[credentials, config].map(({ registries }) => tableOf(tableOf(registries)[name]).token),
    ].find(textOf) as string | undefined;
  const registries = { ...tableOf(config.registries) };
  for (const variable of Object.keys(process.env)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1]?.toLowerCase().replaceAll("_", "-");
    if (name) registries[name] ??= {};
  }
  return mapTables(registries, (registry, name) => {
    const [variable, token] = [variableOf(name, "INDEX"), tokenOf(name)];
    const index = addIndex(settings, process.env[variable] || registry.index, token);
    if (index && process.env[variable]) settings.env[variable] = index;
    return { ...picked(registry, ["protocol"]), index, ...(index && token && PLACEHOLDER_TOKEN) };
  });
}

export function readCargo(settings: ManagerSettings): void {
  const home = absolutePath(process.env.CARGO_HOME) ?? inHome(".cargo");
  const [config = {}, credentials = {}] = ["config", "credentials"].map((name) => {
    const path = join(home, name);
    return settings.readTable(existsSync(path) ? path : `${path}.toml`, parse, FILE);
  });
  settings.passVariables(PASSED_VARIABLES);
  settings.addCaFile(tableOf(config.http).cainfo);
  const addFolder = (path: unknown): string | undefined =>
    settings.addLocation(textOf(path) && resolve(home, "..", `${path}`), cargoRoutes);
  const source = mapTables(config.source, (it) => ({
    ...picked(it, ["replace-with", "branch", "tag", "rev"]),
    registry: addIndex(settings, it.registry),
    git: addIndex(settings, it.git),
    directory: addFolder(it.directory),
    "local-registry": addFolder(it["local-registry"]),
  }));
  const registries = passedRegistries(settings, config, credentials);
  const tables = Object.entries(PASSED_KEYS).map(([name, keys]) => [
    name,
    picked(tableOf(config[name]), keys),
  ]);
  settings.home_files[FILE] = stringify({
    ...Object.fromEntries(tables),
    source,
    registries,
  });

  if (FILE in settings.broken_files || tableOf(source["crates-io"])["replace-with"]) return;
  const protocol =
    process.env[variableOf("crates-io", "PROTOCOL")] ?? tableOf(registries["crates-io"]).protocol;
  settings.addDefault("https://index.crates.io");
  if (protocol === "git") settings.addDefault("https://github.com");
}
