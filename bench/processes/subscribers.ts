// Operators who subscribe to everything, and fail unless each gets every event once and in order.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "toolward/client";
import WebSocket from "ws";
import { Home } from "../../src/home.ts";

const CATCH_UP_MS = 30_000;
const SEQ_KEY = Buffer.from('"seq":');

type Subscribe = (home: string, after: number, onEvent: (seq: number) => void) => Promise<{ close(): void }>;

const KINDS = {
  /** Parses each event, as any user of `toolward/client` does. */
  async shipped(home, after, onEvent) {
    const client = await connect({ home, reconnect_ms: 0 });
    await client.subscribe({ after }, ({ seq }) => onEvent(seq));
    return client;
  },

  /** Reads only each event's number, so that it takes little CPU time away from the daemon. */
  async thin(path, after, onEvent) {
    const home = new Home(path);
    const headers = { authorization: `Bearer ${home.operatorToken()}` };
    const socket = new WebSocket(home.daemon()?.url ?? "", { headers, skipUTF8Validation: true });
    await once(socket, "open");
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "events.subscribe", params: { after } }));
    const [answer] = await once(socket, "message");
    if (!JSON.parse(answer).result) throw new Error(`the subscription was refused: ${answer}`);
    return socket.on("message", (frame: Buffer) => {
      const start = frame.indexOf(SEQ_KEY) + SEQ_KEY.length;
      onEvent(Number.parseInt(frame.toString("latin1", start, start + 16), 10));
    });
  },
} satisfies Record<string, Subscribe>;

export type Kind = keyof typeof KINDS;

const subscribers: { seq: number; connection?: { close(): void } }[] = [];
let cpuAtStart = process.cpuUsage();

export async function subscribe(kind: Kind, count: number, home: string, after: number): Promise<void> {
  while (subscribers.length < count) {
    const subscriber: (typeof subscribers)[number] = { seq: after };
    subscriber.connection = await KINDS[kind](home, after, (seq) => {
      if (seq !== ++subscriber.seq) throw new Error(`event ${seq} came in place of ${subscriber.seq}`);
    });
    subscribers.push(subscriber);
  }
  cpuAtStart = process.cpuUsage();
}

/** Waits until all have the event `head`, and disconnects them. Returns the CPU time that they took, in µs. */
export async function leaveAt(head: number): Promise<number> {
  const deadline = AbortSignal.timeout(CATCH_UP_MS);
  while (subscribers.some(({ seq }) => seq < head)) {
    if (deadline.aborted) throw new Error(`a subscriber never got event ${head}`);
    await sleep(1);
  }
  for (const { connection } of subscribers.splice(0)) connection?.close();
  const { user, system } = process.cpuUsage(cpuAtStart);
  return user + system;
}
