import type { Failure, Outcome } from "../../sandbox/contract/outcome.ts";
import { messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { costToMicros } from "../base/money.ts";
import { isTooDeep } from "../base/validation.ts";
import type { AttemptCost } from "../gate/budget.ts";
import type { Transaction } from "../store/store.ts";
import type { LoadedTool } from "../tools/tool.ts";

export const INTERRUPTED: Failure = {
  code: "interrupted",
  message: "The daemon stopped while this job was running.",
  retryable: true,
};

/** The file changes of an attempt, ready to be kept. */
export interface Changes {
  changed_paths: number;
  keep(tx: Transaction): void;
}

interface Success {
  output_json: string;
  /** A command's job succeeds whatever its exit code is, so the log must tell of one that is not 0. */
  exit_code?: number | undefined;
  changes?: Changes;
  failure?: undefined;
}

/** An executor's outcome, checked and ready to be stored. */
export type AttemptResult = (Success | { failure: Failure; output_json?: string | undefined }) &
  AttemptCost & {
    /** Whether the job may have made nested calls. */
    hasChildren?: boolean;
    /** Set if the tool ran to its end or lost a response. Its failure then does not show that nothing happened. */
    mayHaveActed?: boolean;
  };

/** An error past the limits of an output keeps only its message. */
function storableOutputOf({ output }: Failure): string | undefined {
  const json = output === undefined || isTooDeep(output) ? undefined : JSON.stringify(output);
  return json && Buffer.byteLength(json) <= LIMITS.output_bytes ? json : undefined;
}

export function checkOutcome(tool: LoadedTool, outcome: Outcome): AttemptResult {
  const costs = {
    reported: outcome.usd === undefined ? undefined : costToMicros(outcome.usd),
    declared: tool.facts.cost,
    tokens: outcome.tokens,
    hasChildren: tool.manifest.grants.tools.length > 0,
  };
  if (outcome.failure)
    return {
      failure: tool.locate(outcome.failure),
      output_json: storableOutputOf(outcome.failure),
      ...costs,
    };
  const invalid = (why: string): AttemptResult => ({
    failure: { code: "invalid_output", message: `The tool's ${why}.` },
    ...costs,
  });
  if (isTooDeep(outcome.output))
    return invalid(`output is nested more than ${LIMITS.json_depth} levels deep`);
  const output_json = JSON.stringify(outcome.output ?? null);
  if (Buffer.byteLength(output_json) > LIMITS.output_bytes)
    return invalid(`output is larger than ${LIMITS.output_bytes} bytes`);
  const misfit = tool.checkOutput?.(outcome.output);
  if (misfit) return invalid(misfit);
  const exit_code = (tool.manifest.name === "shell.exec" && Object(outcome.output).exit_code) || undefined;
  return { output_json, exit_code, ...costs };
}

/** Adds the attempt's file changes to a success. If they cannot be kept, the attempt has failed. */
export async function withChanges(
  result: AttemptResult,
  closing: Promise<Changes | undefined>,
): Promise<AttemptResult> {
  try {
    const changes = await closing;
    return result.failure ? result : { ...result, changes };
  } catch (error) {
    const message = `The job's changes could not be kept: ${messageOf(error)}`;
    return result.failure
      ? result
      : { ...result, output_json: undefined, failure: { code: "tool_error", message } };
  }
}
