import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name, section, usd } from "../base/validation.ts";
import { toolGlobs } from "../policy/globs.ts";
import { networkGrants, secretGrants } from "../protocol/network-grants.ts";

export const toolName = z
  .string()
  .max(LIMITS.tool_name_chars)
  .regex(/^[A-Za-z0-9][\w-]*(\.[\w-]+)*$/, "expected letters, digits, _ and -, with dots between parts");

const jsonSchema = z.record(z.string(), z.unknown());

const grantsSchema = z.strictObject({
  workspace: z.enum(["none", "read", "write"]).default("none").describe("What `ctx.fs` may do."),
  exec: z.boolean().default(false).describe("Whether `ctx.exec` may run programs."),
  network: networkGrants.describe(
    "The hosts that `ctx.fetch` may reach. `$http_hosts`: those of the config.",
  ),
  secrets: secretGrants.describe("The secrets that `ctx.fetch` may send, each to its own hosts. `*`: all."),
  tools: toolGlobs.default([]).describe("The tools that `ctx.tools` may call, as globs."),
});

export const manifestSchema = z
  .strictObject({
    $schema: z.string().optional(),
    name: toolName,
    description: z
      .string()
      .max(LIMITS.tool_description_chars)
      .default("")
      .describe("What a model reads to decide whether to call it."),
    category: name.default("general"),
    runtime: z
      .enum(["isolate", "worker"])
      .default("isolate")
      .describe("`worker` is full Node, and NOT a sandbox."),
    activation: z.enum(["plan", "job"]).default("plan").describe("How long its module state lasts."),
    effect: z
      .enum(["read", "write", "external"])
      .describe("What it changes: nothing, the workspace or the world."),
    idempotent: z
      .boolean()
      .default(false)
      .describe("Only idempotent tools are run again without being asked."),
    unsafe: z.boolean().default(false),
    requires_approval: z.boolean().default(false),
    cost: usd.default(0).describe("The most that one attempt should cost, in US dollars."),
    limits: section(
      z.strictObject({
        timeout_ms: z.int().min(1).max(LIMITS.wait_ms).default(30_000),
        memory_mb: z.int().min(8).max(LIMITS.tool_memory_mb).default(LIMITS.default_memory_mb),
      }),
    ),
    grants: section(grantsSchema),
    input: jsonSchema.default({ type: "object" }).describe("JSON Schema, draft-07 or 2020-12."),
    output: jsonSchema.optional().describe("JSON Schema, draft-07 or 2020-12."),
  })
  .refine(({ effect, grants }) => grants.workspace !== "write" || effect !== "read", {
    path: ["grants", "workspace"],
    message: "a tool whose effect is read cannot be granted write; set effect: write",
  });

export type LocalManifest = z.output<typeof manifestSchema>;
/** Also describes a tool of an MCP server and a request tool, for which Toolward makes the manifest. */
export type Manifest = Omit<LocalManifest, "runtime"> & {
  runtime: LocalManifest["runtime"] | "mcp" | "request";
};
