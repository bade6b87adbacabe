// A browser's login. It is no cookie, since a browser sends those to every port of a host.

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

  /** Uses up a link's code, and resolves with the browser's own token. */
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

  /** Whether this WebSocket is a page's. One that is lasts only as long as its login. */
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

  /** A new operator token ends every login that the old one gave. */
  #hash(token: string): string {
    return sha256(this.#operatorHash + token);
  }
}
