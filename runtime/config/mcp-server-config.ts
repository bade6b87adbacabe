import { resolve } from "node:path";
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { isHttpUrl, name, section, usd } from "../base/validation.ts";
import { allowedHosts } from "../policy/allowed-hosts.ts";
import { oauthSchema } from "./oauth-config.ts";

export const serverName = name.regex(
  new RegExp(`^[A-Za-z0-9][\\w-]{0,${LIMITS.mcp_server_name_chars - 1}}$`),
  `expected up to ${LIMITS.mcp_server_name_chars} letters, digits, _ and -`,
);

/** Also takes numbers and booleans, since people write ports and flags without quotes. */
const text = z
  .union([z.string(), z.number(), z.boolean()])
  .transform(String)
  .refine((value) => !value.includes("\0"), "contains a NUL character");

const overrides = {
  effect: z.enum(["read", "write", "external"]).optional(),
  cost: usd.optional(),
  category: name.optional(),
  unsafe: z.boolean().optional(),
  idempotent: z.boolean().optional(),
  requires_approval: z.boolean().optional(),
  timeout_ms: z.int().min(1).max(LIMITS.wait_ms).optional(),
};

export const serverSchema = z
  .strictObject({
    command: z.string().min(1).optional().describe("The program of a stdio server."),
    args: z.array(text).default([]),
    env: section(z.record(z.string().regex(/^[A-Za-z_]\w*$/), text)),
    env_file: z.string().min(1).optional().describe("A file with more variables, read at each start."),
    cwd: z
      .string()
      .min(1)
      .optional()
      .describe("Where it starts. Default: its project, or else the workspace."),
    project: z
      .string()
      .regex(/^(\/|~$|~\/|\$\{)/, "must be an absolute path")
      .optional()
      .describe("Only sessions whose workspace lies in this folder have its tools."),
    read_paths: z
      .array(z.string().min(1))
      .default([])
      .describe("More that it may read, such as its own code."),
    network: z
      .union([z.boolean(), allowedHosts])
      .default(false)
      .describe(
        "true gives it the machine's network, and a list gives it those hosts. Either makes its tools external.",
      ),
    workspace: z
      .enum(["none", "read", "write"])
      .optional()
      .describe(
        "What it may do with the plan's stage. Default: write, unless an agent could then rewrite it.",
      ),
    roots: z
      .boolean()
      .optional()
      .describe(
        "Whether a stdio server that asks is told of the workspace. Default: unless its `args` name a folder.",
      ),
    jail: z.boolean().default(true).describe("false runs it unconfined, which `require_sandbox` refuses."),
    url: z
      .string()
      // An address with variables is checked when they are filled in.
      .refine((url) => url.includes("${") || isHttpUrl(url), "must be an http or https address")
      .optional()
      .describe("The address of a remote server."),
    transport: z
      .enum(["http", "sse"])
      .optional()
      .describe("Streamable HTTP, or the older SSE. Without it, the one is tried and then the other."),
    revision: z
      .literal("2026-07-28")
      .optional()
      .describe("Speaks only this revision to a remote server, and does not try that of 2025 first."),
    oauth: oauthSchema.optional().describe("How to log in, if the server's own answers are not enough."),
    headers: section(z.record(z.string(), text)),
    include_tools: z.array(z.string()).optional().describe("Only these of its tools are offered."),
    exclude_tools: z.array(z.string()).optional().describe("These of its tools are not offered."),
    trust_annotations: z.boolean().default(false).describe("Believes its readOnlyHint and idempotentHint."),
    idle_s: z.number().positive().default(300).describe("How long it runs unused."),
    defaults: section(z.strictObject(overrides)).describe("For all its tools."),
    tools: section(z.record(name, z.strictObject(overrides))).describe(
      "For single tools, by the server's own names.",
    ),
  })
  .refine(
    ({ command, url }) => (command === undefined) !== (url === undefined),
    "needs either a command or a url",
  );

export type ServerConfig = z.output<typeof serverSchema>;

export const accessOf = ({ workspace = "write" }: ServerConfig) => workspace;

/** The hosts that a jailed server reaches through the proxy, besides those of its plan. */
export const ownHostsOf = ({ network }: ServerConfig): string[] => (Array.isArray(network) ? network : []);

export const hasNetwork = (config: ServerConfig): boolean =>
  config.network === true || ownHostsOf(config).length > 0;

/** Makes them absolute, from the config's folder. One that starts with `~` or a variable is filled in at each start. */
export const readPathsOf = ({ read_paths }: ServerConfig, folder: string): string[] =>
  read_paths.map((path) => (/^(~$|~\/|\$\{)/.test(path) ? path : resolve(folder, path)));
