import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { FetchRefusal } from "../errors.ts";
import { systemResolver } from "../fetch.ts";
import { fixedAddresses, showTarget, type Target } from "../hosts.ts";
import { type AllowedHosts, isThisMachine } from "./allowed-hosts.ts";
import { ProxyError } from "./proxy-error.ts";
import { Route } from "./route.ts";
import { upstreamProxyFor } from "./upstream-proxy.ts";

const CACHED_NAMES = 100;
const NAME_TTL_MS = 10_000;

export interface RouteRequest {
  target: Target;
  isPlainHttp: boolean;
  /** Aborts when the jailed program's connection has closed. */
  clientGone: AbortSignal;
}

/** Finds one jail's routes to allowed hosts, and checks the addresses that they lead to. */
export class Router {
  readonly #daemonPort: number;
  /** The daemon has few threads for lookups, so a jail gets one at a time. */
  readonly #oneLookup = pLimit(1);
  readonly #names = new LRUCache<string, string[]>({ max: CACHED_NAMES, ttl: NAME_TTL_MS });

  constructor(daemonPort: number) {
    this.#daemonPort = daemonPort;
  }

  isDaemon({ host, port }: Target): boolean {
    return port === this.#daemonPort && isThisMachine(host);
  }

  /** Throws a `FetchRefusal` if the target leads to no address that `hosts` permits. */
  async routeTo({ target, isPlainHttp, clientGone }: RouteRequest, hosts: AllowedHosts): Promise<Route> {
    const { host, port } = target;
    const upstream = upstreamProxyFor(target, isPlainHttp);
    const found = fixedAddresses(host) ?? (await this.#lookUp(host, clientGone));
    // Behind a proxy, often only that proxy can look names up.
    if (found.length === 0 && !upstream)
      throw new ProxyError(502, `${host} is allowed, but no address was found for it. Check its spelling.`);
    if (found.some((address) => this.isDaemon({ host: address, port })))
      throw new FetchRefusal("daemon", `${showTarget(target)} is Toolward itself, which no jail may reach.`);
    const permitted = found.filter((address) => hosts.mayLeadTo(target, address));
    const forbidden = found.find((address) => !permitted.includes(address));
    // An upstream proxy chooses among the addresses itself, so all must be permitted.
    if (forbidden !== undefined && (upstream || permitted.length === 0))
      throw new FetchRefusal(
        "address",
        `${host} leads to ${forbidden}, which is not a public address. Go on without it, or ask the user to allow ${showTarget({ host: forbidden, port })} as well.`,
      );
    return new Route(target, permitted, upstream, clientGone);
  }

  async #lookUp(name: string, clientGone: AbortSignal): Promise<string[]> {
    const lookUp = async (): Promise<string[]> => {
      clientGone.throwIfAborted();
      if (!this.#names.has(name)) this.#names.set(name, await systemResolver(name).catch(() => []));
      return this.#names.get(name, { allowStale: true }) ?? [];
    };
    return this.#names.get(name) ?? this.#oneLookup(lookUp);
  }
}
