import { truncateLine, valueToText } from "../base/log-line.ts";

export interface ErrorReport {
  code: "tool_error" | "invalid_output" | "memory_limit";
  message: string;
  stack?: string;
  retryable?: boolean;
  fatal?: boolean;
}

/** Describes whatever a tool threw, even a string or null, for the daemon. */
export function describeError(thrown: unknown): ErrorReport {
  const { message: said, stack, retryable, cause } = Object(thrown) as Record<string, unknown>;
  // These words alone would tell the agent nothing.
  const message = said === "fetch failed" && cause instanceof Error ? `${said}: ${cause.message}` : said;
  // isolated-vm throws this ordinary error for a buffer above the memory limit, and does not end the isolate.
  const isRefusedBuffer = thrown instanceof RangeError && message === "Array buffer allocation failed";
  const frames = typeof stack === "string" ? stack.split("\n").filter((line) => /^\s+at /.test(line)) : [];
  return {
    code: isRefusedBuffer ? "memory_limit" : "tool_error",
    message: truncateLine(typeof message === "string" && message !== "" ? message : valueToText(thrown)),
    stack: truncateLine(frames.join("\n")),
    retryable: retryable === true,
  };
}
