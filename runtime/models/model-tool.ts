import { LRUCache } from "lru-cache";
import { MODEL_STEP } from "../store/tables/job.ts";
import { requestTool } from "../tools/request-tool.ts";
import type { LoadedTool } from "../tools/tool.ts";

const CACHED_TOOLS = 100;

const tools = new LRUCache<string, LoadedTool>({
  max: CACHED_TOOLS,
  memoMethod: (name) => ({
    ...requestTool({ name, description: "A request to a model.", category: "model", effect: "read" }),
    step: MODEL_STEP,
  }),
});

/** The tool `model.NAME`. There is one for any name, since a job can outlast the key that was lent for it. */
export const modelTool = (name: string): LoadedTool => tools.memo(name);
