// From the flags of `toolward mcp add` to an entry of the config.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { quote, RequestError } from "../../../../runtime/base/errors.ts";
import type { ServerEntry } from "../../../setup/config-file.ts";
import { realFolder } from "../../../setup/import/client-servers.ts";
import { type Access, completed, isScriptHere } from "../../../setup/server-entry.ts";
import type { JsonFlag } from "../../query.ts";

export interface AccessFlags extends JsonFlag {
  allowHost?: string[];
  network?: boolean;
  readPath?: string[];
  copyEnv?: boolean;
  project?: string | false;
}

export interface AddFlags extends AccessFlags {
  env?: string[];
  jail: boolean;
  url?: string;
  header?: string[];
  bearerTokenEnvVar?: string;
  transport?: "stdio" | "http" | "sse";
  clientId?: string;
  callbackPort?: number;
  scope?: "local" | "project" | "user";
  try: boolean;
}

const refusal = (message: string): RequestError => new RequestError("invalid_params", message);

function refuseFlags(flags: object, names: string[], why: string): void {
  const [given] = Object.entries(flags).find(([name]) => names.includes(name)) ?? [];
  if (given) throw refusal(`--${given.replace(/[A-Z]/g, "-$&").toLowerCase()} ${why}.`);
}

export function accessFrom(flags: AccessFlags): Access {
  const { network, allowHost: hosts, readPath: read_paths, copyEnv: copy_env } = flags;
  if (network && hosts) throw refusal("--network allows every host. Give that or --allow-host.");
  return { network, hosts, read_paths, copy_env };
}

/** A message shows no more than the name, since the rest may be a key. */
function pairs(texts: string[] = [], form: RegExp, advice: string): Record<string, string> {
  return Object.fromEntries(
    texts.map((text) => {
      const [, name, value] = form.exec(text) ?? [];
      if (name === undefined) throw refusal(`${quote(text.replace(/([\s=:]).+/s, "$1…"))} is not ${advice}.`);
      return [name, value ?? `\${${name}}`];
    }),
  );
}

function remote(url: string, flags: AddFlags): ServerEntry {
  const { transport, bearerTokenEnvVar: bearer, clientId: client_id, callbackPort: callback_port } = flags;
  refuseFlags(
    flags,
    ["env", "network", "allowHost", "readPath"],
    "is for a command, and this server has a URL",
  );
  if (transport === "stdio" || !flags.jail) throw refusal("A server with a URL runs no command here.");
  const headers = pairs(flags.header, /^([\w!#$%&'*+.^`|~-]+):\s*(.*)$/, 'a header: write "Name: value"');
  if (bearer && !/^[A-Za-z_]\w*$/.test(bearer))
    throw refusal("--bearer-token-env-var takes the name of a variable, not the token.");
  if (bearer) headers.Authorization = `Bearer \${${bearer}}`;
  return { url, transport, headers, oauth: { client_id, callback_port } };
}

function program(words: string[], flags: AddFlags): ServerEntry {
  refuseFlags(
    flags,
    ["header", "bearerTokenEnvVar", "clientId", "callbackPort"],
    "is for a server with a URL",
  );
  if (flags.transport && flags.transport !== "stdio")
    throw refusal(`--transport ${flags.transport} needs an http or https address, not ${quote(words[0])}.`);
  if (/^([\w.-]+:\d+(\/|$)|(\w[\w-]*\.)+[a-z]+\/)/.test(words[0] ?? "") && !existsSync(`${words[0]}`))
    throw refusal(`${quote(words[0])} is no command. If it is an address, start it with http:// or https://`);
  // The daemon is in another folder, so a script here is named in full, unless it is the project's.
  const isInProject = flags.project && realFolder(flags.project) === realFolder(".");
  const [command, ...args] = words.map((word, at) =>
    !isInProject && isScriptHere(word, at) ? resolve(word) : word,
  );
  const env = pairs(flags.env, /^([A-Za-z_]\w*)(?:=(.*))?$/s, "a variable: write NAME=value");
  return { command, args, env, jail: flags.jail ? undefined : false };
}

/** Takes the forms of `claude mcp add`: a scope, and variables that follow one `-e`. */
function plainForm(words: string[], flags: AddFlags): [string[], AddFlags] {
  const { scope = "user", project = scope === "user" ? undefined : ".", env = [] } = flags;
  const start = words.findIndex((word) => !/^[A-Za-z_]\w*=/.test(word));
  const variables = words.slice(0, start < 0 ? undefined : start);
  const more = variables.length > 0 && { env: [...env, ...variables] };
  return [words.slice(variables.length), { ...flags, ...more, project }];
}

export function serverOf(givenWords: string[], givenFlags: AddFlags): ServerEntry {
  const [words, flags] = plainForm(givenWords, givenFlags);
  const access = accessFrom(flags);
  const [url = flags.url, ...rest] = /^[a-z]+:\/\//i.test(words[0] ?? "") ? words : [undefined, ...words];
  if (url === undefined && rest.length === 0) throw refusal("Give the server's URL, or -- and its command.");
  if (url !== undefined && words.length > (flags.url ? 0 : 1))
    throw refusal("Give one URL or one command, not both.");
  const server = url === undefined ? program(words, flags) : remote(url, flags);
  return completed({ ...server, project: flags.project ? realFolder(flags.project) : undefined }, access);
}
