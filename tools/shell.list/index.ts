import type { Context, ProcessInfo } from "toolward/tool";

export async function execute(_: unknown, ctx: Context): Promise<{ processes: ProcessInfo[] }> {
  return { processes: await ctx.processes.list() };
}
