// Decides where work on files runs. A little is done on the daemon's own thread, which is quickest. More goes in
// batches to other threads, which exist only while they are needed.
import { AsyncLocalStorage } from "node:async_hooks";
import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";
import { chunksOf } from "../../base/paced.ts";
import { packagePath } from "../../base/package-path.ts";
import { FileError } from "../tree/paths.ts";
import { CALL_BYTES } from "./tasks/effort.ts";
import { perform, type TaskCall, type TaskResult, type Tasks } from "./tasks/tasks.ts";

/** What the daemon's thread does in one turn of its event loop: a few milliseconds of work. */
const OWN_BYTES = 2 ** 20;
const CALLS_PER_BATCH = 128;
/** One more than there are cores, since a thread is idle while it waits for its next batch. */
const BULK_THREADS = Math.min(availableParallelism(), 3) + 1;
/** The others keep a single task from waiting behind long ones. */
const THREADS = BULK_THREADS + 3;
const THREAD_IDLE_MS = 30_000;
const TOO_MUCH = new Error("too much work for the daemon's thread");

interface Waiting {
  call: TaskCall;
  resolve(output: never): void;
  reject(error: unknown): void;
}

const IN_BULK = new AsyncLocalStorage<true>();
let single: Waiting[] = [];
const bulk: Waiting[] = [];
let bulkBatches = 0;
let isTurnAsked = false;
let threads: Promise<Piscina<TaskCall[], TaskResult[]>> | undefined;
const FLAGS = new WeakMap<AbortSignal, Int32Array>();

export function runTask<Name extends keyof Tasks>(
  name: Name,
  input: Parameters<Tasks[Name]>[0],
  signal?: AbortSignal,
): Promise<Awaited<ReturnType<Tasks[Name]>>> {
  return new Promise((resolve, reject) => {
    const call = { name, input, cancelled: signal && flagOf(signal) };
    (IN_BULK.getStore() ? bulk : single).push({ call, resolve, reject });
    if (!isTurnAsked) setImmediate(runWaiting);
    isTurnAsked = true;
  });
}

/** The tasks that `work` asks for are many. They all go to other threads, and no other task waits for all of them. */
export const inBulk = <Result>(work: () => Result): Result => IN_BULK.run(true, work);

function flagOf(signal: AbortSignal): Int32Array {
  const known = FLAGS.get(signal);
  if (known) return known;
  const flag = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)).fill(+signal.aborted);
  signal.addEventListener("abort", () => Atomics.store(flag, 0, 1), { once: true });
  FLAGS.set(signal, flag);
  return flag;
}

async function runWaiting(): Promise<void> {
  const all = single;
  single = [];
  isTurnAsked = false;
  sendBulk();
  const rest = await runWhatFits(all);
  // Each batch may start a thread, which takes longer than most tasks do.
  for (const batch of chunksOf(rest, Math.ceil(rest.length / BULK_THREADS) || 1)) void runInThread(batch);
}

function sendBulk(): void {
  const size = Math.min(CALLS_PER_BATCH, Math.ceil(bulk.length / BULK_THREADS));
  for (; bulk.length > 0 && bulkBatches < BULK_THREADS; bulkBatches++)
    void runInThread(bulk.splice(0, size)).then(() => {
      bulkBatches--;
      sendBulk();
    });
}

/** Gives the calls that were too much. */
async function runWhatFits(all: Waiting[]): Promise<Waiting[]> {
  const rest: Waiting[] = [];
  let left = OWN_BYTES;
  const expect = (bytes: number): void => {
    if (bytes > left) throw TOO_MUCH;
    left -= bytes;
  };
  for (const one of all) {
    left -= CALL_BYTES;
    await perform(one.call, expect).then(
      (output) => one.resolve(output as never),
      (error: unknown) => (error === TOO_MUCH ? rest.push(one) : one.reject(error)),
    );
  }
  return rest;
}

async function runInThread(batch: Waiting[]): Promise<void> {
  try {
    threads ??= startThreads();
    const results = await (await threads).run(batch.map(({ call }) => call));
    for (const [index, { resolve, reject }] of batch.entries()) {
      const result = results[index] as TaskResult;
      if ("output" in result) resolve(result.output as never);
      else if (result.isFileError) reject(new FileError(result.code ?? "", result.message));
      else reject(Object.assign(new Error(result.message), { code: result.code }));
    }
  } catch (error) {
    for (const { reject } of batch) reject(error);
  }
}

async function startThreads(): Promise<Piscina<TaskCall[], TaskResult[]>> {
  const { Piscina } = await import("piscina");
  const pool = new Piscina<TaskCall[], TaskResult[]>({
    filename: packagePath("dist/file-tasks.js"),
    minThreads: 0,
    maxThreads: THREADS,
    idleTimeout: THREAD_IDLE_MS,
    recordTiming: false,
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 4 },
  });
  // A thread that fails has rejected its batches, and another takes its place.
  return pool.on("error", () => {});
}
