// Plain isolated-vm, as a baseline for Toolward's isolates. Its process needs `--no-node-snapshot`.
import ivm from "isolated-vm";
import { execute as echo } from "../tools/echo/index.ts";
import { execute as spin } from "../tools/spin/index.ts";

function open(tool: (input: never) => unknown) {
  const isolate = new ivm.Isolate({ memoryLimit: 128 });
  const context = isolate.createContextSync();
  return { isolate, execute: isolate.compileScriptSync(`(${tool})`).runSync(context, { reference: true }) };
}

/** The time, in ms, to make an isolate and a context and to run the echo's script there. */
export function timeNewIsolate(): number {
  const start = performance.now();
  const { isolate } = open(echo);
  const took_ms = performance.now() - start;
  isolate.dispose();
  return took_ms;
}

const spinners: ReturnType<typeof open>[] = [];

/** Runs the spin tool once in each of this many warm isolates, all at once. */
export async function spinIn(isolates: number, input: Parameters<typeof spin>[0]): Promise<void> {
  while (spinners.length < isolates) spinners.push(open(spin));
  await Promise.all(
    spinners
      .slice(0, isolates)
      .map(({ execute }) => execute.apply(undefined, [input], { arguments: { copy: true } })),
  );
}
