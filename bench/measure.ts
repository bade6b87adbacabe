import { Bench } from "tinybench";

type Call = () => unknown;

const ROUNDS = 5;
export const IN_FLIGHT = 64;

export const quantile = (values: number[], fraction: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * fraction)] ?? Number.NaN;

export const median = (values: number[]): number => quantile(values, 0.5);

/** The time of one call, in ms. */
export async function timed(call: Call): Promise<number> {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

/** The median of several samples. Each sample times itself, so that it can leave its set-up out. */
export async function sampled(samples: number, sample: () => Promise<number>): Promise<number> {
  const values = [];
  while (values.length < samples) values.push(await sample());
  return median(values);
}

/** Makes this many calls, with `IN_FLIGHT` at once. */
export async function repeat(calls: number, call: Call): Promise<void> {
  let left = calls;
  const lane = async (): Promise<void> => {
    while (left-- > 0) await call();
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
}

/** The median time of a call in ms, with one call in flight. */
export async function latency(call: Call, time = 700, iterations = 10): Promise<number> {
  const bench = new Bench({ time, iterations, warmup: false, throws: true }).add("call", async () => call(), {
    async: true,
  });
  const [task] = await bench.run();
  if (task?.result.state !== "completed") throw new Error("the measurement did not complete");
  return task.result.latency.p50;
}

/** Calls per second, with `IN_FLIGHT` always in flight. */
export async function rate(call: Call, time_ms = 1500): Promise<number> {
  const start = performance.now();
  let calls = 0;
  const lane = async (): Promise<void> => {
    for (; performance.now() - start < time_ms; calls++) await call();
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
  return (calls * 1000) / (performance.now() - start);
}

/**
 * Alternates between the contenders for several rounds, so that drift in the machine's speed affects all
 * alike. The first round only warms up.
 */
export async function compare<Name extends string>(
  contenders: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number>> {
  const runs = Object.entries<() => Promise<number>>(contenders).map(([name, measure]) => ({
    name,
    measure,
    figures: [] as number[],
  }));
  for (let round = 0; round <= ROUNDS; round++)
    for (const { measure, figures } of runs) figures.push(await measure());
  return Object.fromEntries(runs.map(({ name, figures }) => [name, median(figures.slice(1))])) as Record<
    Name,
    number
  >;
}

const rounded = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const counted = (count: number): string => count.toLocaleString("en");

/** Prints how the figures that follow are measured. */
export function setUp(text: string): void {
  console.log(`${text}\n`);
}

export function figure(what: string, value: number, unit: string): void {
  console.log(`${what.padEnd(62)} ${rounded(value).padStart(9)} ${unit}`);
}

type Bound = "≤" | "≥";

interface Verdict {
  what: string;
  value: string;
  target: string;
  result: string;
}

/** The verdicts that have not yet been added to the summary. */
export const verdicts: Verdict[] = [];

/** Reports a figure that also goes into the summary, so `what` must make sense on its own. */
export function judged(what: string, value: number, unit: string, bound?: Bound, target?: number): void {
  const verdict = { what, value: `${rounded(value)} ${unit}`, target: "", result: "" };
  if (target !== undefined) {
    verdict.target = `${bound} ${target}`;
    verdict.result = (bound === "≤" ? value <= target : value >= target) ? "met" : "MISSED";
  }
  verdicts.push(verdict);
  figure(`→ ${what}`, value, verdict.target ? `${unit}   target ${verdict.target}: ${verdict.result}` : unit);
}

/** Reports a ratio. One without a target only serves to explain another figure. */
export function ratio(what: string, value: number, bound?: Bound, target?: number): void {
  judged(what, value, "×", bound, target);
}
