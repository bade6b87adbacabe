// Starts the export of traces, if it is asked for. Until then, nothing of OpenTelemetry is loaded.
import type { Logger } from "pino";
import { messageOf } from "../../runtime/base/errors.ts";
import type { Store } from "../../runtime/store/store.ts";
import { type TraceSettings, traceSettings } from "./settings.ts";

/** Call this before the daemon recovers its jobs, and dispose of the result once the last job has ended. */
export async function startTraces(store: Store, log: Logger): Promise<AsyncDisposable | undefined> {
  let settings: TraceSettings | undefined;
  try {
    settings = traceSettings();
  } catch (error) {
    log.warn(messageOf(error));
  }
  const start = await store.readers.resume("traces", store.audit.head.seq, settings !== undefined);
  if (!settings) return undefined;
  const { SpanFollower } = await import("./follower.ts");
  return new SpanFollower(store, log, settings, start);
}
