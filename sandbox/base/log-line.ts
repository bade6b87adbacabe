import { SANDBOX_LIMITS } from "./limits.ts";

export function truncateLine(text: string): string {
  const { log_line_chars } = SANDBOX_LIMITS;
  return text.length > log_line_chars ? `${text.slice(0, log_line_chars)}…` : text;
}

export function valueToText(value: unknown): string {
  try {
    const isData = typeof value === "object" && !(value instanceof Error);
    return isData ? JSON.stringify(value) : String(value);
  } catch {
    return "[unprintable]";
  }
}

export function formatLine(parts: unknown[]): string {
  return truncateLine(parts.map(valueToText).join(" "));
}
