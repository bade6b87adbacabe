// The user's settings for npm, pnpm and corepack.
import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { parse, stringify } from "ini";
import { stringify as stringifyYaml } from "yaml";
import { basicHeader, folderOf, type ManagerSettings, webUrl } from "./manager-settings.ts";
import { npmRoutes, npmTarballRoutes } from "./routes.ts";
import {
  absolutePath,
  inConfigHome,
  inHome,
  parseYaml,
  picked,
  type Table,
  tableOf,
  textOf,
  words,
} from "./user-files.ts";
import { readYarn } from "./yarn.ts";

const PUBLIC_REGISTRY = "https://registry.npmjs.org/";
const PASSED_KEYS = words(`
  strict-ssl replace-registry-host omit-lockfile-registry-resolved fetch-timeout maxsockets prefer-offline offline
  audit audit-level fund ignore-scripts engine-strict legacy-peer-deps strict-peer-deps install-strategy
  install-links package-lock lockfile-version save save-exact save-prefix before min-release-age nodedir
  auto-install-peers node-linker shamefully-hoist strict-peer-dependencies minimum-release-age`);
const PASSED_PNPM_KEYS = words(`
  strictSsl ignoreScripts saveExact savePrefix autoInstallPeers nodeLinker shamefullyHoist minimumReleaseAge`);

/** npm's own pauses add up to 70 s for each request that cannot leave the jail. */
const JAIL_DEFAULTS = {
  "fetch-retry-mintimeout": 250,
  "fetch-retry-maxtimeout": 1000,
  "update-notifier": false,
};
/** Unless it is named, pnpm puts its store on the project's own mount, which in a jail is the workspace. */
const PNPM_STORE = "~/.local/share/pnpm/store";
const PNPM_DEFAULTS = { fetchRetryMintimeout: 250, fetchRetryMaxtimeout: 1000, updateNotifier: false };

const expanded = (text: string): string =>
  text.replace(
    /\$\{([^${}?]+)(\?)?\}/g,
    (whole, name, isOptional) => process.env[name] ?? (isOptional ? "" : whole),
  );

function readNpmrc(settings: ManagerSettings, path: string): Table {
  const entries = Object.entries(parse(settings.read(path)));
  return Object.fromEntries(
    entries.map(([key, value]) => [expanded(key), typeof value === "string" ? expanded(value) : value]),
  );
}

/** A program that npm starts, as `npx toolward` is, gets the project's .npmrc in lower-case variables. */
function variableSettings(): Table {
  const prefix = process.env.npm_execpath ? /^NPM_CONFIG_(.+)/ : /^npm_config_(.+)/i;
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => {
      const [, key] = prefix.exec(name) ?? [];
      if (!key || !value) return [];
      return [[key.startsWith("//") ? key : key.replace(/(?!^)_/g, "-").toLowerCase(), value]];
    }),
  );
}

function globalFiles(config: Table): string[] {
  const named = absolutePath(config.globalconfig);
  if (named) return [named];
  const folders = (process.env.PATH ?? "").split(delimiter).flatMap((it) => absolutePath(it) ?? []);
  const node = folders
    .filter((folder) => !folder.endsWith("/node_modules/.bin"))
    .map((folder) => join(folder, "node"))
    .find(existsSync);
  const prefix = absolutePath(config.prefix) ?? join(realpathSync(node ?? process.execPath), "../..");
  // Linux distributions move their own npm's file to /etc.
  return [...(prefix === "/usr" ? ["/etc/npmrc"] : []), join(prefix, "etc/npmrc")];
}

/** The header for the keys that start with `prefix`, such as `//host/path/:`. */
function headerIn(config: Table, prefix: string): string | undefined {
  // A value that still names a variable is no credential.
  const [token, auth, user, password] = ["_authToken", "_auth", "username", "_password"].map((key) =>
    textOf(config[prefix + key])?.replace(/.*\$\{.*/s, ""),
  );
  if (token) return `Bearer ${token}`;
  if (auth) return `Basic ${auth}`;
  if (!user || !password) return undefined;
  return basicHeader({ user, password: Buffer.from(password, "base64").toString() });
}

function addTokens(settings: ManagerSettings, config: Table): void {
  const prefixes = new Set(Object.keys(config).flatMap((key) => /^\/\/.+:/.exec(key) ?? []));
  // The longest comes first, and so wins for a registry that lies below two.
  for (const prefix of [...prefixes].sort((a, b) => b.length - a.length)) {
    const header = headerIn(config, prefix);
    const secure = webUrl(`https:${prefix.slice(0, -1)}`);
    if (!header || !secure) continue;
    const onHost = settings.registries.filter(({ host }) => host === secure.host);
    // A key names no scheme. Its token goes unencrypted only where the user's own registry does.
    const place = new URL(secure.pathname, onHost[0] ?? secure);
    const below = onHost.filter((registry) => folderOf(registry).startsWith(folderOf(place)));
    for (const registry of below) settings.addCredential(registry, npmRoutes, header);
    // Tarballs may lie beside their registry. With none below it, the place is a registry that a project names.
    settings.addCredential(place, below.length > 0 ? npmTarballRoutes : npmRoutes, header);
  }
}

/** The part of `config` that a jail gets. */
function passed(settings: ManagerSettings, config: Table): Table {
  settings.addCaFile(config.cafile);
  settings.ca_texts.push(...[config.ca].flat().flatMap((it) => textOf(it)?.replaceAll("\\n", "\n") ?? []));
  const registries = Object.keys(config)
    .filter((key) => /^(@[^:]+:)?registry$/.test(key) && webUrl(config[key]))
    .map((key) => [key, settings.addLocation(config[key], npmRoutes)]);
  return { ...picked(config, PASSED_KEYS), ...Object.fromEntries(registries) };
}

function readPnpm(settings: ManagerSettings): Table {
  const rc = readNpmrc(settings, inConfigHome("pnpm/rc"));
  const auth = readNpmrc(settings, inConfigHome("pnpm/auth.ini"));
  const yaml = settings.readTable(inConfigHome("pnpm/config.yaml"), parseYaml, ".config/pnpm/config.yaml");
  const registries = Object.entries(tableOf(yaml.registries)).filter(([, url]) => webUrl(url));
  Object.assign(settings.home_files, {
    ".config/pnpm/rc": stringify({ ...passed(settings, rc), "store-dir": PNPM_STORE }),
    ".config/pnpm/auth.ini": stringify(passed(settings, auth)),
    ".config/pnpm/config.yaml": stringifyYaml({
      ...picked(yaml, PASSED_PNPM_KEYS),
      ...PNPM_DEFAULTS,
      storeDir: PNPM_STORE,
      registry: settings.addLocation(yaml.registry, npmRoutes),
      registries: registries.length
        ? Object.fromEntries(registries.map(([scope, url]) => [scope, settings.addLocation(url, npmRoutes)]))
        : undefined,
    }),
  });
  return { ...rc, ...auth };
}

function readCorepack(settings: ManagerSettings): void {
  const {
    COREPACK_NPM_TOKEN: token,
    COREPACK_NPM_USERNAME: user,
    COREPACK_NPM_PASSWORD: password,
  } = process.env;
  const basic = user && password ? basicHeader({ user, password }) : undefined;
  const header = token ? `Bearer ${token}` : basic;
  const registry = settings.addLocation(process.env.COREPACK_NPM_REGISTRY, npmRoutes, header);
  if (registry) settings.env.COREPACK_NPM_REGISTRY = registry.replace(/\/$/, "");
  settings.passVariables(["COREPACK_INTEGRITY_KEYS", "COREPACK_ENABLE_STRICT", "COREPACK_ENABLE_AUTO_PIN"]);
}

export function readNpm(settings: ManagerSettings): void {
  const variables = variableSettings();
  const user = readNpmrc(settings, absolutePath(variables.userconfig) ?? inHome(".npmrc"));
  const global = globalFiles({ ...user, ...variables }).map((path) => readNpmrc(settings, path));
  const files: Table = Object.assign({}, ...global, user);
  const config = { ...files, ...variables };

  // A variable beats a project's .npmrc and a file does not, so each setting stays what it was.
  const inEffect = Object.fromEntries(Object.entries(files).filter(([key]) => !(key in variables)));
  const inFile = passed(settings, inEffect);
  for (const [key, value] of Object.entries(passed(settings, variables))) {
    // The jail's shell cannot export a name such as npm_config_@scope:registry.
    if (/^[\w-]+$/.test(key)) settings.env[`npm_config_${key.replaceAll("-", "_")}`] = `${value}`;
    else inFile[key] = value;
  }
  settings.home_files[".npmrc"] = stringify({ ...JAIL_DEFAULTS, ...inFile });

  const registry = webUrl(config.registry) ?? new URL(PUBLIC_REGISTRY);
  const isPublic = registry.href === PUBLIC_REGISTRY;
  if (isPublic) for (const url of [PUBLIC_REGISTRY, "https://repo.yarnpkg.com"]) settings.addDefault(url);
  const pnpm = readPnpm(settings);
  readCorepack(settings);
  readYarn(settings, isPublic);
  addTokens(settings, { ...pnpm, ...config });
  const unscoped = headerIn(config, "");
  if (unscoped) settings.addCredential(registry, npmRoutes, unscoped);
}
