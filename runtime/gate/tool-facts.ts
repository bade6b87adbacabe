import type { Config } from "../config/config.ts";
import type { Machine } from "../config/machine.ts";
import type { ToolFacts } from "../policy/facts.ts";
import { type LoadedTool, mayWrite } from "../tools/tool.ts";

const IN_PLACE = "the config says `stage: none`, so it would change the workspace itself";

export type FactsOf = (tool: LoadedTool) => ToolFacts;

/** Adds to a tool's own facts that this machine has no jail for it, or that the config stages no changes. */
export function factsOnMachine({ jail }: Machine, stage: Config["stage"]): FactsOf {
  const noJail = typeof jail === "string" ? `there is no jail. ${jail.replace(/\.$/, "")}` : null;
  const known = new WeakMap<LoadedTool, ToolFacts>();
  return (tool) => {
    let facts = known.get(tool);
    if (!facts) {
      const writes = mayWrite(tool.manifest);
      const unjailed = tool.manifest.grants.exec ? noJail : null;
      const inPlace = writes && stage === "none" ? IN_PLACE : null;
      facts = {
        ...tool.facts,
        unsandboxed: tool.facts.unsandboxed ?? unjailed ?? inPlace,
        uncheckpointed: tool.facts.uncheckpointed ?? (writes ? unjailed : null) ?? inPlace,
      };
      known.set(tool, facts);
    }
    return facts;
  };
}
