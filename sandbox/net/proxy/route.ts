import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIP, type Socket } from "node:net";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { firstError, pinnedLookup } from "../connecting.ts";
import { fixedAddresses, showTarget, type Target } from "../hosts.ts";
import { ProxyError } from "./proxy-error.ts";
import { connectForSplice } from "./splice.ts";
import type { UpstreamProxy } from "./upstream-proxy.ts";

export interface Route {
  /** Whether it leads back to a program of the jail, which must never get the user's credentials. */
  readonly isInJail: boolean;
  readonly upstream?: UpstreamProxy | undefined;
  /** A connection to the upstream proxy if there is one, and otherwise to the target. */
  openFirstHop(): Promise<Socket>;
  /** A connection whose other end is the target. */
  openTunnel(): Promise<Socket>;
}

/** The way back to a server on the jail's own loopback. `connect` makes a connection inside the jail. */
export function routeIntoJail(target: Target, connect: (to: Target) => Promise<Socket>): Route {
  const open = async (): Promise<Socket> => {
    for (const host of fixedAddresses(target.host) ?? []) {
      const socket = await connect({ host, port: target.port }).catch(() => undefined);
      if (socket) return socket;
    }
    throw new ProxyError(502, `nothing listens at ${showTarget(target)} in the plan's jail.`);
  };
  return { isInJail: true, openFirstHop: open, openTunnel: open };
}

/** The way out to a target that has passed the checks. */
export class OutwardRoute implements Route {
  readonly isInJail = false;
  readonly target: Target;
  readonly upstream: UpstreamProxy | undefined;
  readonly addresses: string[];
  readonly #clientGone: AbortSignal;

  /** Without an upstream proxy only `addresses` are tried, so DNS cannot change after the check. */
  constructor(
    target: Target,
    addresses: string[],
    upstream: UpstreamProxy | undefined,
    clientGone: AbortSignal,
  ) {
    this.target = target;
    this.upstream = upstream;
    this.addresses = addresses;
    this.#clientGone = clientGone;
  }

  openFirstHop(): Promise<Socket> {
    return this.#inTime((signal) => this.#firstHop(signal));
  }

  openTunnel(): Promise<Socket> {
    return this.#inTime(async (signal) => {
      const socket = await this.#firstHop(signal);
      if (!this.upstream) return socket;
      const path = showTarget(this.target);
      const headers = { ...this.upstream.headers, host: path };
      const asking = request({ method: "CONNECT", path, headers, signal, createConnection: () => socket });
      const [answer, , early] = (await once(asking.end(), "connect")) as [IncomingMessage, Socket, Buffer];
      if (answer.statusCode === 200) {
        if (early.length > 0) socket.unshift(early);
        return socket;
      }
      socket.destroy();
      throw new Error(`the user's own proxy answered ${answer.statusCode}`);
    });
  }

  async #firstHop(signal: AbortSignal): Promise<Socket> {
    const { host, port } = this.upstream ?? this.target;
    const options = { host, port, noDelay: true, allowHalfOpen: true, autoSelectFamily: true };
    const isSecure = this.upstream?.isSecure;
    // Imported at first use, so that the daemon starts sooner.
    const socket = isSecure
      ? (await import("node:tls")).connect({ ...options, ...(!isIP(host) && { servername: host }) })
      : connectForSplice(this.upstream ? options : { ...options, lookup: pinnedLookup(this.addresses) });
    socket.on("error", () => {});
    try {
      await once(socket, isSecure ? "secureConnect" : "connect", { signal });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  async #inTime(open: (signal: AbortSignal) => Promise<Socket>): Promise<Socket> {
    const { proxy_connect_ms } = SANDBOX_LIMITS;
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), proxy_connect_ms);
    const giveUp = (): void => late.abort();
    this.#clientGone.addEventListener("abort", giveUp);
    try {
      this.#clientGone.throwIfAborted();
      return await open(late.signal);
    } catch (error) {
      const name = `${showTarget(this.target)} is allowed, but`;
      if (late.signal.aborted)
        throw new ProxyError(504, `${name} did not answer within ${proxy_connect_ms} ms.`);
      const { code, message } = Object(firstError(error));
      const through = this.upstream && code ? " at the user's own proxy" : "";
      throw new ProxyError(502, `${name} could not be reached (${code ?? message}${through}).`);
    } finally {
      clearTimeout(timer);
      this.#clientGone.removeEventListener("abort", giveUp);
    }
  }
}
