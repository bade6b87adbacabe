import { z } from "zod";
import { SANDBOX_LIMITS } from "../base/limits.ts";

const run = z.number();
const text = z.string().max(SANDBOX_LIMITS.log_line_chars + 1);
const usd = z.number().min(0);

const guestReport = z.discriminatedUnion("type", [
  z.object({ type: z.literal("done"), run, usd: usd.optional(), output: z.unknown() }),
  z.object({
    type: z.literal("failed"),
    run,
    usd: usd.optional(),
    code: z.enum(["tool_error", "invalid_output", "memory_limit"]),
    message: text,
    stack: text.optional(),
    retryable: z.boolean().optional(),
    /** The tool could not be loaded or activated, so this guest can run no job. */
    fatal: z.boolean().optional(),
  }),
  z.object({ type: z.literal("log"), run: run.optional(), message: text }),
  z.object({
    type: z.literal("progress"),
    run,
    done: z.number().optional(),
    total: z.number().optional(),
    message: text.optional(),
  }),
  z.object({ type: z.literal("cost"), run, usd }),
  z.object({ type: z.literal("call"), run, call: z.number(), method: text, params: z.unknown() }),
  z.object({ type: z.literal("abort_heard"), run }),
  z.object({ type: z.literal("deactivated") }),
  // Sent by the host. A guest that forges it only uses up its own time limit.
  z.object({ type: z.literal("busy"), ms: z.number().min(0) }),
]);

export type GuestReport = z.infer<typeof guestReport>;

const batchOfReports = z.array(guestReport);

/**
 * Parses a guest's batch, or gives undefined if it is malformed.
 * Tool code can forge a batch, so none is trusted.
 */
export function parseReports(batch: string): GuestReport[] | undefined {
  try {
    return batchOfReports.parse(JSON.parse(batch));
  } catch {
    return undefined;
  }
}
