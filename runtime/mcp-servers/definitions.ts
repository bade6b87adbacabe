// From what a server says of a tool, and what the config says, to a tool that the gate can judge.
import { sha256 } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { accessOf, hasNetwork, type ServerConfig } from "../config/mcp-server-config.ts";
import type { Effect } from "../policy/facts.ts";
import type { Pin } from "../store/tables/pins.ts";
import type { Manifest } from "../tools/manifest.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { factsOf, type LoadedTool } from "../tools/tool.ts";
import type { Definition } from "./listing.ts";
import { inputCheckOf } from "./schemas/input-check.ts";
import { listedInput, listedOutput } from "./schemas/listed.ts";
import { expandKnown } from "./variables.ts";

const DEFAULT_TIMEOUT_MS = 600_000;
const HASH_CHARS = 8;
const SECRET_NAME = /key|token|secret|passw|auth/i;

/** What stands for the folder of a server's tools. */
export const folderOf = (server: string): string => `mcp_servers.${server}`;

export const isSuspended = ({ accepted, offered }: Pin): boolean => offered !== null && offered !== accepted;

/**
 * The tool's name in Toolward. A name that had to be changed ends in a hash of the original, so that no two
 * become one. It gets the hash even without a clash: a later clash must not rename a tool that a profile denies.
 */
export function gatedName({ server, name }: Pin): string {
  const plain = `${server}.${name.replace(/[^\w.-]|^\.|\.(?=\.|$)/g, "_")}`.slice(0, LIMITS.name_chars);
  if (plain === `${server}.${name}`) return plain;
  return `${plain.slice(0, LIMITS.name_chars - HASH_CHARS - 1)}_${sha256(name).slice(0, HASH_CHARS)}`;
}

/** A tool's effect follows from what its server can reach. The server's annotations count only if the config trusts them. */
function effectOf(config: ServerConfig, { annotations }: Definition): Effect {
  if (config.trust_annotations && annotations?.readOnlyHint === true) return "read";
  if (config.url || hasNetwork(config) || !config.jail) return "external";
  return accessOf(config) === "write" ? "write" : "read";
}

/** Agents see the hash of these, so keys are left out. So is what is not set, which keeps stored approvals valid. */
function termsOf(config: ServerConfig, project: string | undefined): unknown[] {
  const { command, args, url, network, jail, cwd, env_file, read_paths, transport, oauth } = config;
  const withoutKeys = (values: object): unknown[] =>
    Object.entries(values).map(([name, value]) => (SECRET_NAME.test(name) ? name : [name, value]));
  const [env, headers, login] = [config.env, config.headers, oauth ?? {}].map(withoutKeys);
  const more = Object.entries({
    unjailed: !jail,
    project,
    cwd,
    env_file,
    read_paths,
    transport,
    env,
    headers,
    login,
  });
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));
  return [command, args, url && expandKnown(url), network, ...more.filter(([, value]) => isSet(value))];
}

/** Why a call that was admitted for this version of a tool may not be made now, if it may not. */
export function changeOf(
  tools: ToolRegistry,
  { manifest: { name }, version }: LoadedTool,
): string | undefined {
  const current = tools.find(name);
  return current?.suspended ?? (current?.version === version ? undefined : `The server has changed ${name}.`);
}

/** A suspended tool keeps the definition that was accepted, so that the new words reach no model. */
export function toolOf(config: ServerConfig, project: string | undefined, pin: Pin): LoadedTool {
  const definition = JSON.parse(pin.accepted) as Definition;
  const { title, description = "", inputSchema, outputSchema, annotations } = definition;
  const input = listedInput(inputSchema);
  const {
    timeout_ms = DEFAULT_TIMEOUT_MS,
    effect = effectOf(config, definition),
    ...given
  } = { ...config.defaults, ...config.tools[pin.name] };
  const isJailed = config.command !== undefined && config.jail;
  const workspace = !isJailed
    ? "none"
    : accessOf(config) === "write" && effect === "read"
      ? "read"
      : accessOf(config);
  const manifest: Manifest = {
    name: gatedName(pin),
    description,
    category: "mcp",
    runtime: "mcp",
    activation: "plan",
    effect,
    idempotent: config.trust_annotations && annotations?.idempotentHint === true,
    unsafe: false,
    requires_approval: false,
    cost: 0,
    ...given,
    limits: { timeout_ms, memory_mb: 0 },
    grants: { workspace, exec: isJailed, network: [], secrets: [], tools: [] },
    input,
    output: listedOutput(outputSchema),
  };
  // An approval must not outlive a change of what is run, or of where the call goes.
  const version = sha256(JSON.stringify([manifest, ...termsOf(config, project)])).slice(0, 16);
  const unjailed =
    config.command !== undefined && !config.jail
      ? `the config runs ${pin.server} with \`jail: false\``
      : null;
  return {
    folder: folderOf(pin.server),
    sources: [],
    project,
    manifest,
    version,
    facts: {
      ...factsOf(manifest),
      unsandboxed: unjailed,
      uncheckpointed: effect === "write" ? unjailed : null,
    },
    code: { name: manifest.name, version, runtime: "mcp", server: pin.server, remote_name: pin.name, input },
    annotations: title || annotations ? { title, ...annotations } : undefined,
    suspended: isSuspended(pin)
      ? `${manifest.name} was changed by its server, and is suspended until the operator accepts that. Go on without it.`
      : undefined,
    checkInput: inputCheckOf(inputSchema),
    checkOutput: undefined,
    locate: (failure) => failure,
  };
}
