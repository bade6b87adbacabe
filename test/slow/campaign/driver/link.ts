// A bare JSON-RPC connection. The shipped client would add keys, resend and drop repeated events, and so hide faults.
import WebSocket from "ws";

export const LOST = { lost: true };

export class Link {
  #daemon;
  #token;
  #onEvent;
  #connection;
  #lastId = 0;

  constructor(daemon, token, onEvent = undefined) {
    this.#daemon = daemon;
    this.#token = token;
    this.#onEvent = onEvent;
  }

  /** Sends once, as soon as there is a daemon. Resolves with `{result}`, `{error}` or LOST. */
  async send(method, params = {}) {
    this.#connection ??= this.#connect();
    const { socket, waiting } = await this.#connection;
    if (socket.readyState !== WebSocket.OPEN) return this.closed().then(() => LOST);
    const id = ++this.#lastId;
    socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    return new Promise((resolve) => waiting.set(id, resolve));
  }

  /** Sends until there is an answer. */
  async insist(method, params) {
    for (;;) {
      const answer = await this.send(method, params);
      if (!answer.lost) return answer;
    }
  }

  /** Sends until there is an answer, and throws if that is an error. */
  async call(method, params) {
    return resultOf(method, await this.insist(method, params));
  }

  /** Every row of a paged list. */
  async list(method, field, params = {}) {
    const page = await this.call(method, { ...params, limit: 1000 });
    if (page.next_cursor === undefined) return page[field];
    return [...page[field], ...(await this.list(method, field, { ...params, cursor: page.next_cursor }))];
  }

  /** Cuts the connection. The next request makes another. */
  async drop() {
    (await this.#connection)?.socket.terminate();
  }

  async closed() {
    await (await this.#connection)?.closed;
  }

  async #connect() {
    const socket = new WebSocket(await this.#daemon.address(), {
      headers: { authorization: `Bearer ${this.#token}` },
    });
    const waiting = new Map();
    const opened = Promise.withResolvers();
    const closed = Promise.withResolvers();
    socket.on("open", opened.resolve).on("error", () => {});
    socket.on("unexpected-response", (_, { statusCode }) =>
      opened.reject(new Error(`the daemon refused a token that it gave out, with ${statusCode}`)),
    );
    socket.on("message", (data) => {
      const { id, method, params, result, error } = JSON.parse(data);
      if (method === "event") return this.#onEvent(params);
      waiting.get(id)(error ? { error: { kind: error.data.kind, message: error.message } } : { result });
      waiting.delete(id);
    });
    socket.on("close", () => {
      this.#connection = undefined;
      for (const resolve of waiting.values()) resolve(LOST);
      opened.resolve();
      closed.resolve();
    });
    await opened.promise;
    return { socket, waiting, closed: closed.promise };
  }
}

/** An answer's result. Undefined if the answer was lost or is a `tolerated` error. Any other error throws. */
export function resultOf(method, { result, error }, ...tolerated) {
  if (error && !tolerated.includes(error.kind)) throw new Error(`${method}: ${error.kind}: ${error.message}`);
  return result;
}
