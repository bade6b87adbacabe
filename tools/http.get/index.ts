import type { Context } from "toolward/tool";
import { type BodyRange, type HttpResult, httpResultOf } from "../shared/http-result.ts";

interface Input extends BodyRange {
  url: string;
  headers?: Record<string, string>;
}

export async function execute({ url, headers, ...page }: Input, { fetch }: Context): Promise<HttpResult> {
  return httpResultOf(await fetch(url, { headers }), page);
}
