import type { Outcome } from "../../sandbox/contract/outcome.ts";

const HINT =
  "[Toolward: this server runs in a jail, where it can write only in the workspace. If it keeps a file of its own, the user can name one there in the server's settings.]";

/** Adds the cause to a jailed server's report that it could not write. */
export function withWriteHint(outcome: Outcome): Outcome {
  const { failure } = outcome;
  if (!failure?.output || !/\bEROFS\b|read-only file system/i.test(failure.message)) return outcome;
  const result = failure.output as { content: unknown[] };
  const output = { ...result, content: [...result.content, { type: "text", text: HINT }] };
  return { ...outcome, failure: { ...failure, message: `${failure.message} ${HINT}`, output } };
}
