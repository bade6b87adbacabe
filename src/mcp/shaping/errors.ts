/** Lines of stack traces: V8's and Java's, Python's with their source lines, and the place that Toolward adds. */
const STACK_NOISE = [
  /\n[ \t]+at [^\n]*(?::\d+\)?|\((?:native|<anonymous>|index \d+|Native Method|Unknown Source)\))(?= \{$|$)/gm,
  /Traceback \(most recent call last\):\n(?:[ \t][^\n]*\n)+/g,
  / \(at [^\s()]+:\d+:\d+\)$/g,
];

/** A failure's message without its stack, which a model cannot act on. The job keeps all of it. */
export const withoutStack = (message: string): string =>
  STACK_NOISE.reduce((text, noise) => text.replace(noise, ""), message);
