import { MessageChannel } from "node:worker_threads";
import { Piscina } from "piscina";
import { packagePath } from "../base/package-path.ts";
import type { OpenGuest } from "../contract/messages.ts";
import type { ThreadTask } from "../guest/worker-thread.ts";

/**
 * Runs a tool in a worker thread. Each activation has its own pool of one thread, because piscina would
 * otherwise reuse the thread, and one plan would see another's module state.
 */
export const openWorker: OpenGuest = (tool, events) => {
  const pool = new Piscina<ThreadTask, never>({
    filename: packagePath("dist/worker.js"),
    minThreads: 0,
    maxThreads: 1,
    maxQueue: 1,
    atomics: "disabled",
    recordTiming: false,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: tool.memory_mb },
  });
  const { port1: port, port2: threadPort } = new MessageChannel();
  port.once("message", () => {
    events.opened();
    port.on("message", events.posted);
  });

  const onError = (error: NodeJS.ErrnoException): void => {
    if (error?.code === "ERR_WORKER_OUT_OF_MEMORY") events.crashed("memory_limit", error.message);
    else events.crashed("sandbox_crashed", error?.message ?? String(error), error?.stack);
  };
  pool.on("error", onError);
  pool.run({ tool, port: threadPort }, { transferList: [threadPort] }).catch(onError);

  return {
    deliver: (batch) => port.postMessage(batch),
    busyMs: () => pool.threads[0]?.performance.eventLoopUtilization().active ?? 0,
    close() {
      port.close();
      void pool.destroy();
    },
  };
};
