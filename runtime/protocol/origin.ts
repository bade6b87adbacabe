// What a job's span needs to know of the request that made the job.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";

/** W3C Trace Context. A later version may add fields, and an id of zeros means none. */
const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(?=$|(?<!^00.*)-)/;
/** As much as that standard asks anyone to pass on. */
const TRACESTATE_CHARS = 512;

export interface TraceContext {
  traceparent?: string | undefined;
  tracestate?: string | undefined;
}

export interface Origin extends TraceContext {
  mcp_request_id?: string | undefined;
  /** Set by the model proxy alone, so the job's input and output are known to be the proxy's own summary. */
  provider?: { api: string; url: string };
}

/** The trace context in HTTP headers, MCP's `_meta` or a method's params. What is malformed is left out. */
export function traceContextIn(carrier: Record<string, unknown>): TraceContext | undefined {
  const { traceparent, tracestate } = carrier;
  const valid = typeof traceparent === "string" ? TRACEPARENT.exec(traceparent)?.[0] : undefined;
  if (!valid) return undefined;
  const isKept = typeof tracestate === "string" && tracestate.length <= TRACESTATE_CHARS;
  return { traceparent: `00${valid.slice(2)}`, tracestate: isKept ? tracestate : undefined };
}

/** The params of `job.submit` that only traces use. A bad value is ignored, so that tracing never costs a call. */
export const originParams = {
  traceparent: z.unknown().optional().describe("W3C Trace Context: the parent of the job's span."),
  tracestate: z.unknown().optional(),
  mcp_request_id: z.unknown().optional().describe("Set by `toolward mcp`: the id of the `tools/call`."),
};

export function originIn(params: { [Key in keyof typeof originParams]?: unknown }): Origin | undefined {
  const context = traceContextIn(params);
  const id = params.mcp_request_id;
  if (typeof id !== "string" && typeof id !== "number") return context;
  return { ...context, mcp_request_id: String(id).slice(0, LIMITS.name_chars) };
}
