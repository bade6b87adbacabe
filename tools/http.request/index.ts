import type { Context, FetchInit } from "toolward/tool";
import { type HttpResult, httpResultOf } from "../shared/http-result.ts";

interface Input extends Pick<FetchInit, "method" | "redirect"> {
  url: string;
  headers?: Record<string, string>;
  body?: string;
  json?: unknown;
  limit?: number;
}

export async function execute({ url, json, limit, ...init }: Input, { fetch }: Context): Promise<HttpResult> {
  if (json !== undefined) {
    if (init.body !== undefined) throw new Error("Give body or json, and not both.");
    init.body = JSON.stringify(json);
    if (!Object.keys(init.headers ?? {}).some((name) => name.toLowerCase() === "content-type"))
      init.headers = { ...init.headers, "content-type": "application/json" };
  }
  const result = await httpResultOf(await fetch(url, init), { limit });
  if (!("next_offset" in result)) return result;
  // No next page is offered, because fetching it would send the request again.
  const { next_offset, ...rest } = result;
  return next_offset === undefined ? rest : { ...rest, truncated: true };
}
