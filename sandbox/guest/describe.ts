import { truncateLine, valueToText } from "../base/log-line.ts";

export interface ErrorReport {
  code: "tool_error" | "invalid_output" | "memory_limit";
  message: string;
  stack?: string;
  retryable?: boolean;
  fatal?: boolean;
}

/** Anything can be thrown, also a string or null. */
export function describeError(thrown: unknown): ErrorReport {
  const { message, stack, retryable } = Object(thrown) as Record<string, unknown>;
  // isolated-vm refuses a buffer above the limit with this ordinary error, and lets the isolate live.
  const isRefusedBuffer = thrown instanceof RangeError && message === "Array buffer allocation failed";
  const frames = typeof stack === "string" ? stack.split("\n").filter((line) => /^\s+at /.test(line)) : [];
  return {
    code: isRefusedBuffer ? "memory_limit" : "tool_error",
    message: truncateLine(typeof message === "string" && message !== "" ? message : valueToText(thrown)),
    stack: truncateLine(frames.join("\n")),
    retryable: retryable === true,
  };
}
