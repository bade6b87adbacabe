// The command line: `[--scale FRACTION] [SUITE...]`.
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  options: { scale: { type: "string", default: "1" } },
  allowPositionals: true,
});

export const ASKED_SUITES = positionals;
export const SCALE = Number(values.scale);
if (!(SCALE > 0 && SCALE <= 1))
  throw new Error(`--scale is "${values.scale}". Give a number above 0 and at most 1, such as 0.02.`);

/** Scales a size or a wait by `--scale`, so that a long suite can be tried quickly. */
export const scaled = (full: number): number => Math.ceil(full * SCALE);
