// Minimal JSON-RPC clients that only match answers to requests,
// so that the server's cost is what is measured.
import { once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import WebSocket from "ws";

// biome-ignore lint/suspicious/noExplicitAny: each server has results of its own
export type ThinCall = (method: string, params: unknown) => Promise<any>;

/** A client that batches the requests of one burst into one write, over any transport. */
function thinClient(stream: Writable, send: (text: string) => void) {
  const pending = new Map<number, PromiseWithResolvers<unknown>>();
  let lastId = 0;
  const call: ThinCall = (method, params) => {
    if (!stream.writableCorked) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    const answer = Promise.withResolvers();
    pending.set(++lastId, answer);
    send(JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }));
    return answer.promise;
  };
  function receive(text: string): void {
    const { id, result, error } = JSON.parse(text);
    if (error) pending.get(id)?.reject(new Error(error.message));
    else pending.get(id)?.resolve(result);
    pending.delete(id);
  }
  return { call, receive };
}

export async function overWebSocket(url: string, token = ""): Promise<{ call: ThinCall } & Disposable> {
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${token}` } });
  const [[response]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  const { call, receive } = thinClient(response.socket as Socket, (text) => socket.send(text));
  socket.on("message", (data) => receive(`${data}`));
  return { call, [Symbol.dispose]: () => socket.terminate() };
}

export function overLines(input: Readable, output: Writable): ThinCall {
  const { call, receive } = thinClient(output, (text) => output.write(`${text}\n`));
  createInterface({ input }).on("line", receive);
  return call;
}
