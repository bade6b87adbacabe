import type { Context, ProcessOutput, ReadOutputOptions } from "toolward/tool";

export function execute(
  { process, ...options }: ReadOutputOptions & { process: string },
  ctx: Context,
): Promise<ProcessOutput> {
  return ctx.processes.read(process, options);
}
