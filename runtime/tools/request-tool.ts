// Tools without code. Their work is done for the open request that made the call: see jobs/request-calls.ts.
import { sha256 } from "../base/ids.ts";
import type { Manifest } from "./manifest.ts";
import { factsOf, type LoadedTool } from "./tool.ts";

type RequestToolTerms = Pick<Manifest, "name" | "description" | "category" | "effect"> & {
  grants?: Partial<Manifest["grants"]>;
};

export function requestTool({ grants, ...terms }: RequestToolTerms): LoadedTool {
  const manifest: Manifest = {
    ...terms,
    runtime: "request",
    activation: "job",
    idempotent: false,
    unsafe: false,
    requires_approval: false,
    cost: 0,
    limits: { timeout_ms: 0, memory_mb: 0 },
    grants: { workspace: "none", exec: false, network: [], secrets: [], tools: [], ...grants },
    input: { type: "object" },
  };
  const version = sha256(JSON.stringify(manifest)).slice(0, 16);
  return {
    folder: "",
    sources: [],
    manifest,
    version,
    facts: factsOf(manifest),
    code: { name: manifest.name, version, runtime: "request" },
    checkInput: () => undefined,
    checkOutput: undefined,
    locate: (failure) => failure,
  };
}

export const isRequestTool = (tool: LoadedTool | undefined): boolean => tool?.code.runtime === "request";
