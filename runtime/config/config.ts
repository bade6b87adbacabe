import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, resolve } from "node:path";
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name, section, usd } from "../base/validation.ts";
import { guardrailsSchema } from "../policy/guardrails.ts";
import { profileName } from "../policy/profile.ts";
import { hostList } from "../protocol/network-grants.ts";
import { UserDocument } from "./document.ts";
import { readPathsOf, serverName, serverSchema } from "./mcp-server-config.ts";
import { priceSchema, providerSchema } from "./model-config.ts";
import { webhookSchema } from "./webhook-config.ts";

export const expandTilde = (path: string): string => path.replace(/^~(?=$|\/)/, homedir());
const projectPath = z.string().refine((path) => isAbsolute(expandTilde(path)), "must be an absolute path");
const seconds = z.number().positive().max(1_000_000_000);

export const configSchema = z.strictObject({
  $schema: z.string().optional(),
  default_profile: profileName
    .optional()
    .describe("The global tier: the profile of plans that have no other."),
  projects: section(z.record(projectPath, z.strictObject({ profile: profileName }))).describe(
    "The project tier: profiles by workspace folder. The nearest folder above a workspace decides.",
  ),
  actions: section(
    z.record(
      name,
      z.strictObject({ profile: profileName.optional(), guardrails: guardrailsSchema.optional() }),
    ),
  ).describe("The action tier: named kinds of task."),
  max_daily_cost: usd.nullish().describe("US dollars a day, over all sessions. Days end at local midnight."),
  tools: z.array(z.string().min(1)).nullish().describe("Folders that hold one folder per tool."),
  http_hosts: hostList.nullish().describe("The hosts that `http.get` and `http.request` may reach."),
  port: z.int().min(0).max(65_535).optional().describe("The loopback port; 0 takes any free one."),
  approval_timeout_s: seconds.nullish().describe("How long an approval may wait. Default: for ever."),
  webhook: webhookSchema.nullish().describe("Told of approvals, budget warnings, breakers and unknown jobs."),
  stage: z
    .enum(["auto", "overlay", "copy", "none"])
    .default("auto")
    .describe(
      "How commands see a plan's changes. auto: overlay where it can be had, else copy. none: writes in place.",
    ),
  jail: section(
    z.strictObject({
      read_paths: z
        .array(z.string().min(1))
        .default([])
        .describe("More files and folders that commands may read. Programs on PATH need none."),
      env: z
        .record(z.string().regex(/^[A-Za-z_]\w*$/), z.coerce.string())
        .default({})
        .describe("More variables for commands."),
      memory_mb: z.int().min(16).default(4096).describe("For one command and all that it starts."),
      idle_s: z
        .number()
        .positive()
        .max(86_400)
        .default(300)
        .describe("How long a plan's jail is kept with no program in it."),
    }),
  ),
  max_stage_mb: z
    .int()
    .min(1)
    .default(16_384)
    .describe(
      "What one plan may keep on disk: its changes, their earlier versions and the files that they replace.",
    ),
  undo_days: z.number().min(0).default(30).describe("How long an applied plan can be undone."),
  backup_before_upgrade: z
    .boolean()
    .default(true)
    .describe("Whether a home of an older format is copied to its backups folder before it is upgraded."),
  mcp_servers: section(z.record(serverName, serverSchema)).describe(
    "Upstream MCP servers. Their tools appear as NAME.TOOL.",
  ),
  models: section(z.record(serverName, providerSchema)).describe(
    "Providers of models, each served at /models/NAME. anthropic, openai and gemini need no entry.",
  ),
  model_prices: section(z.record(name, priceSchema)).describe(
    "US dollars for a million tokens, by model. These beat the built-in table.",
  ),
  max_hosts: z
    .int()
    .min(1)
    .max(LIMITS.hosts)
    .default(8)
    .describe("Host processes. Sessions beyond this many share."),
  max_running_jobs: z
    .int()
    .min(1)
    .max(LIMITS.running_jobs)
    .default(512)
    .describe("Jobs that run at once; the rest queue."),
  max_running_jobs_per_session: z
    .int()
    .min(1)
    .max(LIMITS.running_jobs)
    .default(128)
    .describe("The same, for one session."),
  idle_activation_s: seconds.default(300).describe("How long an unused tool stays activated."),
  drain_timeout_s: z
    .number()
    .min(0)
    .max(3600)
    .default(10)
    .describe("How long a stop waits for running jobs."),
});

export type Config = z.output<typeof configSchema>;

/** Reads `config.yaml`, if there is one, and makes its paths absolute. */
export function loadConfig(file: string): Config {
  const profile = process.env.TOOLWARD_PROFILE || undefined;
  if (!existsSync(file)) return { ...configSchema.parse({}), default_profile: profile };
  const document = new UserDocument(file);
  const config = document.parse(configSchema);
  config.default_profile ??= profile;
  const absolute = (path: string): string => {
    const full = resolve(dirname(file), expandTilde(path));
    return existsSync(full) ? realpathSync(full) : full;
  };
  const projects: Config["projects"] = {};
  for (const [path, tier] of Object.entries(config.projects)) {
    const folder = absolute(path);
    if (projects[folder]) {
      const message = `is the same folder as ${folder}, which already has a profile`;
      throw document.refuse([{ path: ["projects", path], message }]);
    }
    projects[folder] = tier;
  }
  // Links stay as they are written, since PATH and scripts name toolchains by them.
  const read_paths = config.jail.read_paths.map((path) => resolve(dirname(file), expandTilde(path)));
  for (const server of Object.values(config.mcp_servers))
    server.read_paths = readPathsOf(server, dirname(file));
  return { ...config, tools: config.tools?.map(absolute), projects, jail: { ...config.jail, read_paths } };
}
