import type { Context } from "toolward/tool";
import { type Page, type Result, resultOf } from "../shared/http-result.ts";

interface Input extends Page {
  url: string;
  headers?: Record<string, string>;
}

export async function execute({ url, headers, ...page }: Input, { fetch }: Context): Promise<Result> {
  return resultOf(await fetch(url, { headers }), page);
}
