import { continuationOf, type Input, joined, type Shaped } from "./shaped.ts";

interface Response {
  status: number;
  url: string;
  headers: Record<string, string>;
  size: number;
  body?: string;
  next_offset?: number;
  truncated?: true;
  lossy?: true;
}

/** As `curl -i` prints it. Only `http.get` gives a `next_offset`. */
export function responseText(response: Response, input: Input): Shaped {
  const { status, url, headers, size, body, next_offset, truncated, lossy } = response;
  const head = Object.entries(headers).map(([name, value]) => `${name}: ${value}\n`);
  return {
    text: joined(
      `HTTP ${status} ${url}\n${head.join("")}\n`,
      body ?? `[The body is binary, of ${size} bytes.]`,
      truncated && "[The rest of the body is left out.]",
      lossy && "[\ufffd stands for bytes that could not be decoded.]",
    ),
    continuation: continuationOf("http_get", input, next_offset),
  };
}
