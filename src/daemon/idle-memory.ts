import { setImmediate as nextTurn } from "node:timers/promises";

const CHECK_MS = 10_000;
const QUIET_UTILIZATION = 0.05;
const MIN_GROWTH_BYTES = 32 * 2 ** 20;

/**
 * Collects garbage once the daemon is idle. Under load V8 grows its young generation past 100 MB, and would
 * otherwise keep all of it.
 */
export function shrinkWhenQuiet(onError: (error: unknown) => void): Disposable {
  let baseline_bytes = process.memoryUsage().heapTotal;
  let lastCheck = performance.eventLoopUtilization();

  async function check(): Promise<void> {
    const { utilization } = performance.eventLoopUtilization(lastCheck);
    lastCheck = performance.eventLoopUtilization();
    if (
      utilization > QUIET_UTILIZATION ||
      process.memoryUsage().heapTotal < baseline_bytes + MIN_GROWTH_BYTES
    )
      return;
    // An in-process inspector session opens no port.
    const session = new (await import("node:inspector/promises")).Session();
    session.connect();
    await session.post("HeapProfiler.collectGarbage");
    // V8 answers while its collection task is still running, and that task must end before the disconnect.
    await nextTurn();
    session.disconnect();
    baseline_bytes = process.memoryUsage().heapTotal;
  }
  return setInterval(() => check().catch(onError), CHECK_MS).unref();
}
