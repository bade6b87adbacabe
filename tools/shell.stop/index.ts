import type { Context, ProcessEnd } from "toolward/tool";

export function execute({ process }: { process: string }, ctx: Context): Promise<ProcessEnd> {
  return ctx.processes.stop(process);
}
