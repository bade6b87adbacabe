// What an entry of the method table is made of.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count } from "../base/validation.ts";

const method =
  <Role extends "anyone" | "operator">(role: Role) =>
  <Params extends z.ZodRawShape, Result extends z.ZodType>(
    summary: string,
    params: Params,
    result: Result,
  ) => ({
    role,
    summary,
    params: z.strictObject(params),
    result,
  });

/** An agent's token reaches only its own session's plans, jobs, approvals and events. */
export const anyone = method("anyone");
export const operator = method("operator");

export const limit = (rows: number) => z.int().min(1).max(LIMITS.page_rows).default(rows);
export const paging = { cursor: count.optional(), limit: limit(100) };
export const next_cursor = z.number().optional().describe("Present when there is more: pass it as `cursor`.");
