// The page's one connection, and its stream of events.
import { signal } from "@preact/signals";
import { messageOf } from "../../runtime/base/errors.ts";
import type { EventView } from "../../runtime/protocol/shapes.ts";
import { Client } from "../client/client.ts";
import { ToolwardError } from "../client/errors.ts";
import { dial, redeemLink } from "./login.ts";

type ConnectionState = { state: "connecting" | "online" | "offline" } | { state: "ended"; why: string };

/** Events reach the views in batches, so that a flood costs a few renders a second. */
const BATCH_MS = 200;
const RETRY_MS = 1000;

export const connection = signal<ConnectionState>({ state: "connecting" });

/** Set before any view is shown. */
export let client: Client;

const listeners = new Set<(events: EventView[]) => void>();
let batch: EventView[] = [];
let flushed_ms = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

/** Calls `listener` with every event, once and in order. Returns a function that unsubscribes. */
export function onEvents(listener: (events: EventView[]) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function flush(): void {
  const events = batch;
  clearTimeout(timer);
  [batch, timer, flushed_ms] = [[], undefined, performance.now()];
  // Each listener gets its own microtask, so that one that throws does not stop the others.
  for (const listener of listeners) queueMicrotask(() => listener(events));
}

function receive(event: EventView): void {
  batch.push(event);
  // A hidden tab's timers may run only once a minute, so an overdue batch is flushed without one.
  if (performance.now() - flushed_ms > BATCH_MS) flush();
  else timer ??= setTimeout(flush, BATCH_MS);
}

export async function connectPage(): Promise<void> {
  try {
    await redeemLink();
    client = await Client.open(dial, {
      reconnect_ms: Infinity,
      onState(state, error) {
        connection.value = state === "closed" ? { state: "ended", why: messageOf(error) } : { state };
      },
    });
    await client.subscribe({ after: (await client.call("status")).audit.seq }, receive);
    connection.value = { state: "online" };
  } catch (error) {
    if (error instanceof ToolwardError && error.kind === "unauthorized")
      connection.value = { state: "ended", why: error.message };
    else setTimeout(connectPage, RETRY_MS);
  }
}
