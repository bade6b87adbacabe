import { isObject } from "../../../runtime/base/json.ts";
import type { JobView } from "../../../runtime/protocol/shapes.ts";

/** Lines of stack traces: V8's and Java's, Python's with their source lines, and the place that Toolward adds. */
const STACK_NOISE = [
  /\n[ \t]+at [^\n]*(?::\d+\)?|\((?:native|<anonymous>|index \d+|Native Method|Unknown Source)\))(?= \{$|$)/gm,
  /Traceback \(most recent call last\):\n(?:[ \t][^\n]*\n)+/g,
  / \(at [^\s()]+:\d+:\d+\)$/g,
];

/** A failure's message without its stack, which a model cannot act on. The job keeps all of it. */
export const withoutStack = (message: string): string =>
  STACK_NOISE.reduce((text, noise) => text.replace(noise, ""), message);

/** A sentence to end a failure's message with, where that leaves a model without a next step. */
export function nextStepAfter({ state, tool, input, error }: JobView): string {
  if (state === "unknown") return " It may or may not have taken effect, so check before you send it again.";
  const isInTmp = tool === "fs.read" && isObject(input) && `${input.path}`.startsWith("/tmp/");
  return isInTmp && error?.message.endsWith("outside the workspace")
    ? ". If a command has made it, copy it into the workspace with shell_exec."
    : "";
}
