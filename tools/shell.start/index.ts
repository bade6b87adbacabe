import type { Context, StartOptions } from "toolward/tool";

export async function execute(
  { command, ...options }: StartOptions & { command: string },
  ctx: Context,
): Promise<{ process: string }> {
  return { process: await ctx.processes.start(command, options) };
}
