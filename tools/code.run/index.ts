import { transform } from "sucrase";
import type { Context, Tools } from "toolward/tool";

type Script = (tools: Pick<Tools, "call">, console: object) => Promise<unknown>;

const LOG_CHARS = 20_000;

/** Compiles the script without adding or removing lines, so that errors give the agent's own line numbers. */
function compile(code: string): Script {
  try {
    const wrapped = `(async function (tools, console) { "use strict"; ${code}\n})`;
    const javascript = transform(wrapped, { transforms: ["typescript"], disableESTransforms: true }).code;
    // biome-ignore lint/security/noGlobalEval: running the agent's code, in an isolate of its own, is this tool's job
    return globalThis.eval(`${javascript}\n//# sourceURL=script`) as Script;
  } catch (error) {
    const message = (error as Error).message.replace(/ \((\d+):\d+\)$/, " (line $1 of the script)");
    throw withoutStack(new Error(`The script cannot be compiled: ${message}`));
  }
}

/** Drops an error's stack, which would point at this file and not at the agent's script. */
const withoutStack = (error: Error): Error => Object.assign(error, { stack: "" });

/**
 * Formats a logged value. It never throws, since that would fail a script whose calls have already been made.
 */
function show(part: unknown): string {
  try {
    return typeof part === "object" && !(part instanceof Error) ? JSON.stringify(part) : String(part);
  } catch {
    return "[not JSON]";
  }
}

/**
 * Wraps `call` to refuse a number that JavaScript has rounded, such as 9007199254740993:
 * as an id it would be wrong.
 */
function refusingRoundedLiterals(code: string, call: Tools["call"]): Tools["call"] {
  const literals = code.match(/(?<![\w.])[1-9]\d{15,20}(?![\w.])/g) ?? [];
  const rounded = new Map(literals.filter((it) => `${Number(it)}` !== it).map((it) => [Number(it), it]));
  if (rounded.size === 0) return call;
  return async (name, input) => {
    JSON.stringify(input, (_, value: unknown) => {
      const literal = typeof value === "number" && rounded.get(Math.abs(value));
      if (literal)
        throw new Error(`${literal} is too large to be passed on exactly as a number; send it as a string.`);
      return value;
    });
    return await call(name, input);
  };
}

export async function execute(
  { code }: { code: string },
  ctx: Context,
): Promise<{ result: unknown; logs?: string[] }> {
  const logs: string[] = [];
  let room = LOG_CHARS;
  const log = (...parts: unknown[]): void => {
    const line = parts.map(show).join(" ");
    if (room > 0) logs.push(line.length > room ? `${line.slice(0, room)}… (further logs are dropped)` : line);
    room -= line.length + 1;
  };
  const script = compile(code);
  try {
    const result = await script(
      { call: refusingRoundedLiterals(code, ctx.tools.call) },
      { log, info: log, warn: log, error: log, debug: log },
    );
    return { result: result ?? null, logs: logs.length > 0 ? logs : undefined };
  } catch (error) {
    const { message = String(error), stack = "" } = Object(error) as Partial<Error>;
    const [, line] = /\bscript:(\d+):/.exec(stack) ?? [];
    const said = logs.length > 0 ? ` It had logged: ${logs.join("\n").slice(-2000)}` : "";
    throw withoutStack(new Error(`${message}${line ? ` (line ${line} of the script)` : ""}${said}`));
  }
}
