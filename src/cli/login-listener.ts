// The end of a login comes back in an address: from the browser itself, or pasted by a user whose browser is elsewhere.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { remark } from "./output.ts";

/** Listens on the loopback for a browser. */
export class LoginListener {
  readonly #server: Server = createServer();

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  /** Whether the port was free. With 0, any is taken. */
  listen(port: number): Promise<boolean> {
    this.#server.close();
    return once(this.#server.listen(port, "127.0.0.1"), "listening").then(
      () => true,
      () => false,
    );
  }

  /** The first address, from either side, that carries the login's `state`. */
  async answerTo(state: string | null): Promise<string> {
    const { promise, resolve } = Promise.withResolvers<string>();
    const isAnswer = (address: string): boolean => {
      const query = URL.parse(address)?.searchParams;
      return query?.get("state") === state && (query.has("code") || query.has("error"));
    };
    this.#server.on("request", ({ url }, response) => {
      const address = `http://localhost${url}`;
      response.setHeader("content-type", "text/plain; charset=utf-8").setHeader("connection", "close");
      if (!isAnswer(address)) response.writeHead(404).end("This is not the login that Toolward waits for.\n");
      else
        response
          .on("close", () => resolve(address))
          .end("Toolward has the answer. Go back to the terminal.\n");
    });
    const lines = createInterface({ input: process.stdin }).on("line", (line) => {
      // Some browsers copy an address without its scheme.
      const address = line.trim().replace(/^(?=localhost)/, "http://");
      if (isAnswer(address)) resolve(address);
      else if (address)
        remark("That is not where this login ended. Paste the whole address, with its code and state.");
    });
    return promise.finally(() => {
      lines.close();
      process.stdin.unref?.();
    });
  }

  [Symbol.dispose](): void {
    this.#server.close().closeAllConnections();
  }
}
