// How a wrapped command is pointed at Toolward.
import { RequestError } from "../base/errors.ts";
import type { ModelApi } from "../config/model-config.ts";
import type { Client } from "./client.ts";
import { prepareClientHome } from "./client-home.ts";
import { clientIn } from "./known-clients.ts";
import { USUAL_VARIABLES } from "./providers.ts";

export interface ClientRequest {
  command: string[];
  /** Where the jail finds `/models`, `/hooks` and `/mcp`, and the run's token for them. */
  base_url: string;
  token: string;
  /** Those that have a key. */
  providers: { name: string; api: ModelApi }[];
  has_mcp_servers: boolean;
  /** Whether the operator gave `--max-cost`. */
  has_cap: boolean;
  /** Toolward's home. */
  home: string;
  workspace: string;
}

export interface ClientSetup {
  /** Undefined for a program that has no hooks that Toolward knows of. */
  client: string | undefined;
  argv: string[];
  env: Record<string, string>;
  /** To be shown read-only, by absolute path in the jail. */
  files: Record<string, string>;
  /** To be shown writable. */
  home: { source: string; at: string } | undefined;
  /** What the operator is told at the start. */
  notices: string[];
}

/** Of several providers with one API, the one that is named after it is used, or else the first. */
function providerFor({ providers }: ClientRequest, api: ModelApi): string | undefined {
  const names = providers.filter((provider) => provider.api === api).map(({ name }) => name);
  return names.includes(api) ? api : names[0];
}

function modelUrl(request: ClientRequest, api: ModelApi): string | undefined {
  const name = providerFor(request, api);
  return name && `${request.base_url}/models/${name}${api === "openai" ? "/v1" : ""}`;
}

function setUpUnknown(request: ClientRequest): ClientSetup {
  const env: Record<string, string> = {};
  for (const { api } of request.providers) {
    const { keys, base_url } = USUAL_VARIABLES[api];
    Object.assign(env, { [keys[0]]: request.token, [base_url]: modelUrl(request, api) });
  }
  const isCapIdle = request.has_cap && request.providers.length === 0;
  const notices = isCapIdle ? ["No model's key is set, so no model's bill comes under --max-cost."] : [];
  return { client: undefined, argv: request.command, env, files: {}, home: undefined, notices };
}

function subscriptionNotice({ title, api, login }: Client, has_cap: boolean): string {
  const [key] = USUAL_VARIABLES[api].keys;
  const noBill = `${key} is not set, so ${title} uses a subscription login, and there is no bill to cap.`;
  if (has_cap) throw new RequestError("invalid_params", `${noBill} Set ${key}, or leave out --max-cost.`);
  const hosts = login.hosts.map((host) => `--allow-host '${host}'`).join(" ");
  return `${noBill} It needs ${hosts}. To log in, once for each workspace, ${login.how}.`;
}

function noticesFor(client: Client, request: ClientRequest): string[] {
  const { api, title } = client;
  const provider = providerFor(request, api);
  if (provider === undefined) return [subscriptionNotice(client, request.has_cap)];
  const [key] = USUAL_VARIABLES[api].keys;
  return provider === api
    ? []
    : [`${key} is not set, so ${title} uses the provider ${provider} of config.yaml.`];
}

export function setUpClient(request: ClientRequest): ClientSetup {
  const { command, base_url, token, home, workspace } = request;
  const found = clientIn(command);
  if (!found) return setUpUnknown(request);
  const { client, args_at } = found;
  const model_url = modelUrl(request, client.api);
  const notices = noticesFor(client, request);
  const hook_url = `${base_url}/hooks/${client.name}`;
  const mcp_url = request.has_mcp_servers ? `${base_url}/mcp` : undefined;
  const endpoints = { token, hook_url, model_url, mcp_url, workspace };
  const settings = client.settings(endpoints, command.slice(args_at));
  const { flags, env, files } = settings;
  const source = prepareClientHome({ home, workspace, client: client.name }, settings);
  const argv = command.toSpliced(args_at, 0, ...flags);
  return { client: client.name, argv, env, files, home: { source, at: client.home }, notices };
}
