import type { Context } from "toolward/tool";

export function execute({ text }: { text: string }, ctx: Context): number {
  ctx.log("counting");
  return text.split(" ").length;
}
