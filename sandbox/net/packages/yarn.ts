// The user's settings for Yarn 1 (.yarnrc) and for later Yarns (.yarnrc.yml).
import { stringify } from "yaml";
import { base64, type ManagerSettings, webUrl } from "./manager-settings.ts";
import { npmRoutes, npmScopeRoutes, type Routes } from "./routes.ts";
import { inHome, mapTables, parseYaml, picked, type Table, tableOf, textOf, words } from "./user-files.ts";

const FILE = ".yarnrc.yml";
const PUBLIC_REGISTRY = "https://registry.yarnpkg.com";
const PASSED_CLASSIC_KEYS = words("strict-ssl ignore-scripts ignore-engines save-prefix network-timeout");
const PASSED_KEYS = words(`
  enableStrictSsl enableScripts enableGlobalCache nodeLinker defaultSemverRangePrefix httpTimeout npmMinimalAgeGate`);
/** Unless it is named, Yarn 1 keeps root's cache outside HOME. */
const CLASSIC_JAIL_LINES = '--cache-folder ".cache/yarn"\ndisable-self-update-check true\n';
/** Later Yarns ignore the usual variables for a proxy, unless their settings name them. */
const JAIL_SETTINGS = {
  httpProxy: `\${HTTP_PROXY:-}`,
  httpsProxy: `\${HTTPS_PROXY:-}`,
  enableTelemetry: false,
};

/** Returns whether the settings replace the public registry. */
function readClassic(settings: ManagerSettings): boolean {
  const lines = settings.read(inHome(".yarnrc")).matchAll(/^"?([^\s"#]+)"?[ \t]+(?:"(.*?)"|(\S+))/gm);
  const config = Object.fromEntries([...lines].map(([, key, quoted, bare]) => [key, quoted ?? bare]));
  settings.addCaFile(config.cafile);
  const registries = Object.keys(config)
    .filter((key) => /^(@[^:]+:)?registry$/.test(key) && webUrl(config[key]))
    .map((key) => [key, settings.addLocation(config[key], npmRoutes)]);
  const entries = [...Object.entries(picked(config, PASSED_CLASSIC_KEYS)), ...registries];
  const written = entries.map(
    ([key, it]) => `"${key}" ${/^(true|false|\d+)$/.test(`${it}`) ? it : `"${it}"`}\n`,
  );
  settings.home_files[".yarnrc"] = written.join("") + CLASSIC_JAIL_LINES;
  const variable = settings.addLocation(process.env.YARN_REGISTRY, npmRoutes);
  if (variable) settings.env.YARN_REGISTRY = variable;
  return Boolean(variable ?? config.registry);
}

const expanded = (value: unknown): string | undefined =>
  textOf(value)?.replace(
    /\$\{(\w+)(?::?-([^}]*))?\}/g,
    (_, name, fallback = "") => process.env[name] || fallback,
  );

function headerIn({ npmAuthToken, npmAuthIdent }: Table): string | undefined {
  const [token, ident] = [npmAuthToken, npmAuthIdent].map(expanded);
  if (token) return `Bearer ${token}`;
  return ident ? `Basic ${ident.includes(":") ? base64(ident) : ident}` : undefined;
}

/** Returns whether the settings replace the public registry. */
function readModern(settings: ManagerSettings): boolean {
  const { YARN_NPM_REGISTRY_SERVER, YARN_NPM_AUTH_TOKEN, YARN_NPM_AUTH_IDENT } = process.env;
  const config = settings.readTable(inHome(FILE), parseYaml, FILE);
  for (const file of [config.httpsCaFilePath, config.caFilePath]) settings.addCaFile(expanded(file));
  const serverOf = (url: unknown): Table => ({
    npmRegistryServer: settings.addLocation(expanded(url), npmRoutes),
  });
  const mainServer = YARN_NPM_REGISTRY_SERVER || config.npmRegistryServer;
  const main = serverOf(mainServer);
  const npmScopes = mapTables(config.npmScopes, (scope) => serverOf(scope.npmRegistryServer));
  const addToken = (server: unknown, routes: Routes, table: unknown): void => {
    // A scope that names no server has the public one too, and not the main one.
    const [registry, header] = [webUrl(expanded(server ?? PUBLIC_REGISTRY)), headerIn(tableOf(table))];
    if (registry && header) settings.addCredential(registry, routes, header);
  };
  // In Yarn's order, since the first that fits wins: a scope's token, then a registry's, then the main one.
  for (const [name, scope] of Object.entries(tableOf(config.npmScopes)))
    addToken(tableOf(scope).npmRegistryServer, npmScopeRoutes(name), scope);
  for (const [key, table] of Object.entries(tableOf(config.npmRegistries)))
    addToken(key.replace(/^\/\//, "https://"), npmRoutes, table);
  addToken(mainServer, npmRoutes, {
    npmAuthToken: YARN_NPM_AUTH_TOKEN || config.npmAuthToken,
    npmAuthIdent: YARN_NPM_AUTH_IDENT || config.npmAuthIdent,
  });
  const plainHosts = [config.unsafeHttpWhitelist].flat().filter(textOf);
  const passed = { ...picked(config, PASSED_KEYS), ...main, npmScopes, unsafeHttpWhitelist: plainHosts };
  settings.home_files[FILE] = stringify({ ...passed, ...JAIL_SETTINGS });
  const server = textOf(main.npmRegistryServer);
  if (server && YARN_NPM_REGISTRY_SERVER) settings.env.YARN_NPM_REGISTRY_SERVER = server;
  return Boolean(server);
}

/** A user who sends npm to a mirror does not get Yarn's public registry either. */
export function readYarn(settings: ManagerSettings, isNpmPublic: boolean): void {
  const replaced = [readClassic(settings), readModern(settings)];
  if (isNpmPublic && replaced.includes(false)) settings.addDefault(PUBLIC_REGISTRY);
}
