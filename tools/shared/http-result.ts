import type { FetchResponse } from "toolward/tool";
import { textOfBody } from "./web-text.ts";

export interface BodyRange {
  offset?: number;
  limit?: number;
}

export type HttpResult = { status: number; url: string; headers: Record<string, string>; size: number } & (
  | { binary: true }
  | { body: string; next_offset?: number; truncated?: true; lossy?: true }
);

const PAGE_CHARS = 100_000;

/**
 * The tool's output for a response.
 * An HTTP error status is an ordinary result, and does not fail the job.
 */
export async function httpResultOf(
  response: FetchResponse,
  { offset = 0, limit = PAGE_CHARS }: BodyRange,
): Promise<HttpResult> {
  const { status, url, headers } = response;
  const bytes = await response.bytes();
  const head = { status, url, headers: Object.fromEntries(headers), size: bytes.length };
  const text = textOfBody(bytes, headers.get("content-type") ?? "", url);
  if (text === undefined) return { ...head, binary: true };
  // A page does not end inside a surrogate pair.
  const end = offset + limit + ((text.codePointAt(offset + limit - 1) ?? 0) > 0xffff ? 1 : 0);
  const body = text.slice(offset, end);
  // U+FFFD stands for bytes that could not be decoded.
  const lossy = body.includes("\ufffd") || undefined;
  return { ...head, body, lossy, next_offset: end < text.length ? end : undefined };
}
