import type { Context } from "toolward/tool";

interface Input {
  process: string;
  text: string;
  end_input?: boolean;
}

export async function execute({ process, text, end_input }: Input, ctx: Context): Promise<object> {
  await ctx.processes.write(process, text, { end_input });
  return {};
}
