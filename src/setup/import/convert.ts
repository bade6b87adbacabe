// From a server as its client lists it to an entry of config.yaml.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the files, not of this code
import { basename, dirname, resolve } from "node:path";
import { describeFault, quote } from "../../../runtime/base/errors.ts";
import { isObject } from "../../../runtime/base/json.ts";
import { faultsOf } from "../../../runtime/base/validation.ts";
import type { ServerEntry } from "../config-file.ts";
import { valueAt } from "../files/splice.ts";
import { inShell, mapTexts } from "../shell-variables.ts";
import { type ClientEntry, clientEntry, LEFT_OUT, OAUTH_LEFT_OUT } from "./client-entry.ts";
import type { ClientServer } from "./client-servers.ts";
import { translate } from "./client-variables.ts";
import { toolSettings } from "./tool-settings.ts";
import { Unfit } from "./unfit.ts";

/** People write comments as keys that start with one of these. */
const COMMENT_KEY = /^(_|\$|\/\/|#)/;

export function isToolward({ command, args }: { command?: unknown; args?: unknown }): boolean {
  const words = [command, args].flat().filter((word) => typeof word === "string");
  return words.includes("mcp") && words.some((word) => /^toolward(\.js|@.*)?$/.test(basename(word)));
}

function readEntry({ entry, name }: ClientServer, notes: string[]): ClientEntry {
  if (!isObject(entry))
    throw new Unfit(
      `${quote(entry)} is not a server's entry; for a command: toolward mcp add ${name} -- COMMAND`,
    );
  if (entry.disabled === true || entry.enabled === false) throw new Unfit("it is disabled");
  const whyLeftOut = (key: string): string =>
    COMMENT_KEY.test(key)
      ? "a comment"
      : (Object.keys(LEFT_OUT).find((why) => LEFT_OUT[why]?.includes(key)) ?? "");
  const keys = Map.groupBy(
    Object.keys(entry).filter((key) => entry[key] !== null),
    whyLeftOut,
  );
  for (const [why, names] of keys) if (why) notes.push(`left out ${names.join(", ")}: ${why}`);
  const kept = Object.fromEntries((keys.get("") ?? []).map((key) => [key, entry[key]]));
  const { data, error } = clientEntry.safeParse(kept);
  if (data) return data;
  const unknown = error.issues.flatMap((issue) =>
    issue.code === "unrecognized_keys" ? issue.keys.map((key) => quote([...issue.path, key].join("."))) : [],
  );
  if (unknown.length === 0) throw new Unfit(faultsOf(clientEntry, kept).map(describeFault).join("; "));
  throw new Unfit(`its ${unknown.join(", ")} has no counterpart; remove that, or use toolward mcp add`);
}

function program(server: ClientServer, entry: ClientEntry, notes: string[]): ServerEntry {
  const { command, args, cwd, envFile, env = {}, env_vars = [], sandbox } = entry;
  const { file, settings, project } = server;
  const own = mapTexts({ command, args, cwd, env }, (text) => translate(server, text));
  if (
    command &&
    Object.keys(Object(settings.sandbox)).length > 0 &&
    valueAt(server.entry, ["sandboxEnabled"])
  )
    throw new Unfit('the file\'s "sandbox" has no counterpart; remove that, or use toolward mcp add');
  if (sandbox?.filesystem) notes.push("left out sandbox.filesystem: it can write only in the workspace");
  for (const [name, value] of Object.entries(env))
    if (/^\$[A-Z_]\w*$/.test(own.env[name] ?? ""))
      notes.push(`takes ${value} as text; a variable needs braces`);
  // Codex passes on those that are set. One that is set here must not go missing in silence.
  const passedOn = env_vars
    .map((it) => (typeof it === "string" ? it : it.name))
    .map((name) => [name, inShell(name) ? `\${${name}}` : `\${${name}:-}`]);
  const envPath = envFile && translate(server, envFile);
  return {
    ...own,
    cwd: own.cwd === "${workspace}" ? undefined : own.cwd,
    env: Object.fromEntries([...passedOn, ...Object.entries(own.env).filter(([, value]) => value !== null)]),
    env_file: envPath && (/^[$~]/.test(envPath) ? envPath : resolve(project ?? dirname(file), envPath)),
    network: sandbox?.network?.allowedDomains,
  };
}

function login(entry: ClientEntry, notes: string[]): ServerEntry["oauth"] {
  const given = { ...entry.auth, ...entry.oauth };
  const unused = OAUTH_LEFT_OUT.filter((key) => key !== "enabled" && key in given).map(
    (key) => `oauth.${key}`,
  );
  if (entry.oauth_resource) unused.push("oauth_resource");
  if (unused.length > 0)
    notes.push(`left out ${unused.join(", ")}: Toolward asks the server, and has its own redirect address`);
  return {
    client_id: given.clientId ?? given.client_id ?? given.CLIENT_ID,
    client_secret: given.clientSecret ?? given.client_secret ?? given.CLIENT_SECRET,
    scope: [given.scopes ?? entry.scopes ?? []].flat().join(" ") || undefined,
    issuer: given.issuer,
    callback_port: given.callbackPort ?? given.callback_port,
  };
}

function remote(server: ClientServer, entry: ClientEntry, notes: string[]): ServerEntry {
  const { httpUrl, url, serverUrl, bearer_token_env_var: bearer, env_http_headers = {} } = entry;
  const isSse = !httpUrl && [entry.type, entry.transport, entry.transportType].includes("sse");
  const own = mapTexts(
    {
      url: httpUrl ?? url ?? serverUrl,
      headers: { ...entry.headers, ...entry.http_headers },
      oauth: login(entry, notes),
    },
    (text) => translate(server, text),
  );
  const headers = {
    ...own.headers,
    ...mapTexts(env_http_headers, (name) => `\${${name}}`),
    ...(bearer && { Authorization: `Bearer \${${bearer}}` }),
  };
  return { ...own, headers, transport: isSse ? "sse" : httpUrl ? "http" : undefined };
}

/** Adds to `notes` all that is left out. Throws `Unfit`. */
export function convert(server: ClientServer, notes: string[]): ServerEntry {
  if (isToolward(Object(server.entry))) throw new Unfit("it is Toolward itself");
  const entry = readEntry(server, notes);
  const [local, far] = [program(server, entry, notes), remote(server, entry, notes)];
  const [used, unused] = far.url === undefined ? [local, far] : [{ command: local.command, ...far }, local];
  const idle = Object.entries(unused).filter(([, value]) => Object.values(Object(value)).some(Boolean));
  if (idle.length > 0)
    notes.push(
      `left out ${idle.map(([key]) => key).join(", ")}: not for a server with a ${far.url ? "url" : "command"}`,
    );
  return { ...used, project: server.project, ...toolSettings(server, entry, notes) };
}
