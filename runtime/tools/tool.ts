import { pathToFileURL } from "node:url";
import type { Failure } from "../../sandbox/contract/outcome.ts";
import type { PermitTerms } from "../../sandbox/contract/permit.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { sha256 } from "../base/ids.ts";
import { costToMicros } from "../base/money.ts";
import type { ToolFacts } from "../policy/facts.ts";
import type { Bundle } from "./bundle.ts";
import type { Check } from "./json-schema.ts";
import type { LocalManifest, Manifest } from "./manifest.ts";
import { failureMapper } from "./stack-trace.ts";

/** One version of a tool, ready for the gate. */
export interface LoadedTool {
  folder: string;
  sources: string[];
  manifest: Manifest;
  /** Changes with the manifest and with any code in the bundle. */
  version: string;
  facts: ToolFacts;
  code: PermitTerms["tool"];
  /** The folder outside which it does not exist, if it is one project's. */
  project?: string | undefined;
  /** It is listed in place of the tools of this server, and its description says why those are missing. */
  standsInFor?: string;
  /** Why it may not be called until the operator has looked at it. */
  suspended?: string;
  /** The step of all its calls. Only a model's tool has one: see `isModelRequest`. */
  step?: string;
  /** What its server says of it. */
  annotations?: Record<string, unknown>;
  checkInput: Check;
  checkOutput: Check | undefined;
  locate(failure: Failure): Failure;
}

export type Checks = Pick<LoadedTool, "checkInput" | "checkOutput">;

/** What is read from a tool's folder, as plain data. */
export interface BundledTool {
  folder: string;
  entry: string;
  manifest: LocalManifest;
  bundle: Bundle;
}

export const MANIFEST_FILE = "tool.yaml";

/** Whether a tool's jobs get a checkpoint, and run one at a time. */
export const mayWrite = ({ effect, grants }: Manifest): boolean =>
  effect === "write" || grants.workspace === "write";

/** Whether a session with this workspace has the tool. */
export const existsIn = ({ project }: Pick<LoadedTool, "project">, workspace: string | null): boolean =>
  project === undefined || (workspace !== null && isWithin(project, workspace));

export function makeTool(
  { folder, entry, manifest, bundle: { code, sourceMap, sources } }: BundledTool,
  checks: Checks,
): LoadedTool {
  const { name, runtime, limits } = manifest;
  const version = sha256(JSON.stringify(manifest) + code).slice(0, 16);
  const url = runtime === "worker" ? `${pathToFileURL(entry)}?${version}` : `tool:${name}`;
  return {
    folder,
    sources,
    manifest,
    version,
    facts: factsOf(manifest),
    code: {
      name,
      version,
      runtime,
      url,
      code,
      memory_mb: limits.memory_mb,
      fresh: manifest.activation === "job",
    },
    ...checks,
    locate: failureMapper(url, sourceMap),
  };
}

type Unconfined = Pick<ToolFacts, "unsandboxed" | "uncheckpointed">;
const CONFINED: Unconfined = { unsandboxed: null, uncheckpointed: null };

/** What each runtime fails to confine. An MCP server's tools get more from the server's config. */
const UNCONFINED: Record<Manifest["runtime"], Unconfined> = {
  isolate: CONFINED,
  mcp: CONFINED,
  request: CONFINED,
  worker: {
    unsandboxed: "it is a worker tool, with all of Node",
    uncheckpointed: "a worker tool can write outside the plan's stage",
  },
};

export function factsOf({
  name,
  category,
  effect,
  unsafe,
  requires_approval,
  cost,
  runtime,
}: Manifest): ToolFacts {
  const { unsandboxed, uncheckpointed } = UNCONFINED[runtime];
  return {
    name,
    category,
    effect,
    unsafe,
    requires_approval,
    cost: costToMicros(cost),
    unsandboxed,
    uncheckpointed: effect === "write" ? uncheckpointed : null,
  };
}
