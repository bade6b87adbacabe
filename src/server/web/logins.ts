// Logins to the supervisor's page.
// They use a token and no cookie, because a browser sends a cookie to every port of a host.

import type { IncomingMessage } from "node:http";
import { newToken, sha256 } from "../../../runtime/base/ids.ts";
import { LIMITS } from "../../../runtime/base/limits.ts";
import type { Store } from "../../../runtime/store/store.ts";
import { PAGE_PROTOCOL } from "../../text/page-link.ts";
import { HttpError } from "../access.ts";

const RECHECK_MS = 500;

export class Logins {
  readonly #store: Store;
  readonly #operatorHash: string;

  constructor(store: Store, operatorHash: string) {
    this.#store = store;
    this.#operatorHash = operatorHash;
  }

  /** Exchanges a login link's one-time code for a token that the browser keeps. */
  async redeem(code: string): Promise<string> {
    const store = this.#store;
    const token = newToken();
    await store.commit(() => {
      if (!store.logins.isValid("link", sha256(code)))
        throw new HttpError(401, "This link has been used, or has expired.");
      store.logins.remove(sha256(code));
      store.logins.add("browser", this.#hash(token), Date.now() + LIMITS.login_ms);
      store.audit.append("ui.signed_in", {});
    });
    return token;
  }

  assertValid(token: string): void {
    if (!this.#isValid(token)) throw new HttpError(401, "This browser's login has ended.");
  }

  async end(token: string): Promise<void> {
    const store = this.#store;
    await store.commit(() => {
      this.assertValid(token);
      store.logins.remove(this.#hash(token));
      store.audit.append("ui.signed_out", {});
    });
  }

  /**
   * Returns whether a WebSocket handshake comes from the page, and throws if its login is invalid. The socket
   * is closed when the login ends.
   */
  admits({ headers, socket }: IncomingMessage): boolean {
    const [protocol, token = ""] = headers["sec-websocket-protocol"]?.split(/\s*,\s*/) ?? [];
    if (protocol !== PAGE_PROTOCOL) return false;
    this.assertValid(token);
    const recheck = setInterval(() => {
      if (socket.destroyed || !this.#store.db.open) clearInterval(recheck);
      else if (!this.#isValid(token)) socket.destroy();
    }, RECHECK_MS).unref();
    return true;
  }

  #isValid(token: string): boolean {
    return this.#store.logins.isValid("browser", this.#hash(token));
  }

  /** The hash includes the operator's token, so that replacing that token ends every login. */
  #hash(token: string): string {
    return sha256(this.#operatorHash + token);
  }
}
