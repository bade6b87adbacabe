import { z } from "zod";
import { FetchError, FetchRefusal } from "../../sandbox/net/errors.ts";
import { type FetchSettings, guardedFetch } from "../../sandbox/net/fetch.ts";
import { parseHostRules } from "../../sandbox/net/hosts.ts";
import { Keyring } from "../../sandbox/net/keyring.ts";
import { systemResolver } from "../../sandbox/net/system-resolver.ts";
import { LIMITS } from "../base/limits.ts";
import { count, name } from "../base/validation.ts";
import type { Config } from "../config/config.ts";
import { CONFIGURED_HOSTS } from "../protocol/network-grants.ts";
import type { SecretTable } from "../store/tables/secrets.ts";
import type { LoadedTool } from "../tools/tool.ts";
import { type AttemptScope, type CtxMethod, ctxMethod } from "./ctx-method.ts";
import { ManifestGrantError } from "./manifest-grant-error.ts";

const HOSTS_NAMED = 10;

const requestSchema = z.strictObject({
  id: count,
  url: z.string(),
  method: name.default("GET"),
  headers: z.array(z.tuple([z.string(), z.string()])).max(LIMITS.fetch_headers),
  body: z.strictObject({ data: z.string(), encoding: z.enum(["utf8", "base64"]) }).optional(),
  redirect: z.enum(["follow", "manual", "error"]).default("follow"),
});

/** Each attempt's open requests, by the id that its guest gave them. */
const OPEN = new WeakMap<AttemptScope, Map<number, AbortController>>();

function remedyFor(hosts: string[], usesConfig: boolean): string {
  const named = hosts.slice(0, HOSTS_NAMED).join(", ") + (hosts.length > HOSTS_NAMED ? " and more" : "");
  const granted = hosts.length > 0 ? `The hosts are ${named}.` : "The tool has no hosts.";
  if (!usesConfig) return granted;
  return `${granted} The operator can add one to config.yaml, as in \`http_hosts: [api.example.com]\`.`;
}

function settingsOf(
  tool: LoadedTool,
  secrets: SecretTable,
  http_hosts: string[],
  signal: AbortSignal,
): FetchSettings {
  const { grants, effect } = tool.manifest;
  const hosts = grants.network.flatMap((it) => (it === CONFIGURED_HOSTS ? http_hosts : it));
  return {
    hosts: parseHostRules(hosts),
    remedy: remedyFor(hosts, grants.network.includes(CONFIGURED_HOSTS)),
    mayChange: effect === "external",
    keyring: new Keyring(secrets.all(), grants.secrets),
    resolve: systemResolver,
    timeout_ms: LIMITS.fetch_timeout_ms,
    signal,
  };
}

export const fetchMethods = (secrets: SecretTable, config: Config): Record<string, CtxMethod> => ({
  fetch: ctxMethod(requestSchema, async (scope, { id, body, ...request }) => {
    const open = OPEN.get(scope) ?? new Map<number, AbortController>();
    if (open.has(id) || open.size >= LIMITS.fetches_in_flight)
      throw new FetchError("invalid_request", `a job may have ${LIMITS.fetches_in_flight} requests open`);
    const controller = new AbortController();
    OPEN.set(scope, open.set(id, controller));
    let wasSent = false;
    const onConnected = (): void => {
      wasSent = true;
    };
    try {
      const bytes = body && Buffer.from(body.data, body.encoding);
      const signal = AbortSignal.any([scope.signal, controller.signal]);
      const fetched = await guardedFetch(
        { ...request, body: bytes },
        { ...settingsOf(scope.tool, secrets, config.http_hosts ?? [], signal), onConnected },
      );
      return { ...fetched, body: fetched.body.toString("base64") };
    } catch (error) {
      if (wasSent) scope.hasLostResponse = true;
      throw error instanceof FetchRefusal ? new ManifestGrantError(error.rule, error.message) : error;
    } finally {
      open.delete(id);
    }
  }),
  "fetch.abort": ctxMethod(z.strictObject({ id: count }), (scope, { id }) =>
    OPEN.get(scope)?.get(id)?.abort(),
  ),
  "fetch.unreadable": ctxMethod(z.strictObject({}), (scope) => {
    scope.hasLostResponse = true;
  }),
});
