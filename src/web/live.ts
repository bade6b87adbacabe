// The page's one connection, and its stream of events.
import { signal } from "@preact/signals";
import { messageOf } from "../../runtime/base/errors.ts";
import type { EventView, StatusView } from "../../runtime/protocol/shapes.ts";
import { Client } from "../client/client.ts";
import { ToolwardError } from "../client/errors.ts";
import { dial, forgetLogin, redeemLink } from "./login.ts";

/** `silent`: the socket is open, but the daemon does not answer, as when it is frozen. */
type ConnectionState =
  { state: "connecting" | "online" | "offline" | "silent" } | { state: "ended"; why: string };

/** Events reach the views in batches, so that a flood costs a few renders a second. */
const BATCH_MS = 200;
const RETRY_MS = 1000;
const SILENCE_MS = 4000;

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

function changeState(from: "online" | "silent", to: "online" | "silent"): void {
  if (connection.value.state === from) connection.value = { state: to };
}

/** Also notices a frozen daemon, which keeps its socket open: only a missing answer gives it away. */
export function askStatus(): Promise<StatusView> {
  const deadline = setTimeout(() => changeState("online", "silent"), SILENCE_MS);
  return client.call("status").finally(() => {
    clearTimeout(deadline);
    changeState("silent", "online");
  });
}

export function endConnection(why: string): void {
  // It is unset if the page never got as far as connecting.
  (client as Client | undefined)?.close();
  connection.value = { state: "ended", why };
}

/** Works without the daemon, and then says what is left to do. */
export async function signOut(): Promise<void> {
  const ending = forgetLogin();
  endConnection(
    "This browser has forgotten its login, but the daemon has not confirmed it. To end the login there too, run: toolward ui --sign-out",
  );
  if (await ending) endConnection("This browser is signed out.");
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
