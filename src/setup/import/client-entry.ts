// The keys that clients have in a server's entry. One that is not here may be a restriction, so it stops the import.
import { z } from "zod";

const scalar = z.union([z.string(), z.number(), z.bigint(), z.boolean()]).transform(String);
const texts = z.array(z.string());
const table = z.record(z.string(), scalar);
const approvalMode = z.enum(["auto", "approve", "prompt", "writes"]);

/** Why each of these keys is left out. */
export const LEFT_OUT: Record<string, string[]> = {
  "the profile says what runs without asking": ["autoApprove", "alwaysAllow", "trust"],
  "Toolward has its own limit on a start": ["startup_timeout_sec", "startup_timeout_ms"],
  "only its client has a use for that": [
    ...["description", "name", "title", "icon", "note", "notes", "comment", "gallery", "version", "source"],
    ...["dev", "required", "supports_parallel_tool_calls", "alwaysLoad", "autoStart", "sandboxEnabled"],
  ],
};

/** Of `oauth`. Toolward asks the server for its endpoints, and has a redirect address of its own. */
export const OAUTH_LEFT_OUT = [
  ...["enabled", "authorizationUrl", "tokenUrl", "registrationUrl", "authServerMetadataUrl", "audiences"],
  ...["redirectUri", "callback_url"],
];

const oauth = z
  .strictObject({
    clientId: scalar,
    client_id: scalar,
    CLIENT_ID: scalar,
    clientSecret: scalar,
    client_secret: scalar,
    CLIENT_SECRET: scalar,
    scopes: z.union([z.string(), texts]),
    callbackPort: z.number(),
    callback_port: z.number(),
    issuer: z.string(),
  })
  .extend(Object.fromEntries(OAUTH_LEFT_OUT.map((key) => [key, z.unknown()])) as Record<never, never>)
  .partial();

const transport = z.enum([
  "stdio",
  "local",
  "sse",
  "http",
  "streamable-http",
  "streamableHttp",
  "streamable_http",
]);

export const clientEntry = z
  .strictObject({
    type: transport,
    transport,
    transportType: transport,
    command: z.string(),
    args: z.array(scalar),
    // In VS Code, null takes a variable away. The jail never had it.
    env: z.record(z.string(), scalar.nullable()),
    env_vars: z.array(
      z.union([z.string(), z.strictObject({ name: z.string(), source: z.literal("local").optional() })]),
    ),
    envFile: z.string(),
    cwd: z.string(),
    url: z.string(),
    httpUrl: z.string(),
    serverUrl: z.string(),
    headers: table,
    http_headers: table,
    env_http_headers: table,
    bearer_token_env_var: z.string(),
    oauth,
    auth: oauth,
    scopes: texts,
    oauth_resource: z.string(),
    authProviderType: z.literal("dynamic_discovery"),
    enabled: z.boolean(),
    disabled: z.boolean(),
    timeout: z.number(),
    tool_timeout_sec: z.number(),
    includeTools: texts,
    enabled_tools: texts,
    excludeTools: texts,
    disabledTools: texts,
    disabled_tools: texts,
    default_tools_approval_mode: approvalMode,
    tools: z.union([texts, z.record(z.string(), z.strictObject({ approval_mode: approvalMode.optional() }))]),
    sandbox: z.strictObject({
      network: z.strictObject({ allowedDomains: texts.optional() }).optional(),
      filesystem: z.strictObject({ allowWrite: texts.optional() }).optional(),
    }),
  })
  .partial();

export type ClientEntry = z.output<typeof clientEntry>;
