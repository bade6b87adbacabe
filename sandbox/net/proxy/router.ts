import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { canonicalAddress } from "../addresses.ts";
import { FetchRefusal } from "../errors.ts";
import { fixedAddresses, isThisMachine, showTarget, type Target } from "../hosts.ts";
import { systemResolver } from "../system-resolver.ts";
import type { AllowedHosts } from "./allowed-hosts.ts";
import { ProxyError } from "./proxy-error.ts";
import { OutwardRoute } from "./route.ts";
import { upstreamProxyFor } from "./upstream-proxy.ts";

const CACHED_NAMES = 100;
const NAME_TTL_MS = 10_000;

export interface RouteRequest {
  target: Target;
  isPlainHttp: boolean;
  /** Aborts when the jailed program's connection has closed. */
  clientGone: AbortSignal;
}

/** An allowed name that leads to an address which is neither public nor allowed. */
export class AddressRefusal extends FetchRefusal {
  readonly address: Target;

  constructor(name: string, address: Target) {
    super(
      "address",
      `${name} leads to ${address.host}, which is not a public address, so ${showTarget(address)} must be allowed as well.`,
    );
    this.address = address;
  }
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
  async routeTo(
    { target, isPlainHttp, clientGone }: RouteRequest,
    hosts: AllowedHosts,
  ): Promise<OutwardRoute> {
    const { host, port } = target;
    const upstream = upstreamProxyFor(target, isPlainHttp);
    const found = fixedAddresses(host) ?? (await this.#lookUp(host, clientGone));
    // Behind a proxy, often only that proxy can look names up.
    if (found.length === 0 && !upstream)
      throw new ProxyError(
        502,
        `${host} is allowed, but no address was found for it. Check its spelling. If it lies behind a proxy, the user must start the daemon with HTTPS_PROXY and HTTP_PROXY set.`,
      );
    if (found.some((address) => this.isDaemon({ host: address, port })))
      throw new FetchRefusal("daemon", `${showTarget(target)} is Toolward itself, which no jail may reach.`);
    const permitted = found.filter((address) => hosts.mayLeadTo(target, address));
    const forbidden = found.find((address) => !permitted.includes(address));
    // An upstream proxy chooses among the addresses itself, so all must be permitted.
    if (forbidden !== undefined && (upstream || permitted.length === 0))
      throw new AddressRefusal(host, { host: canonicalAddress(forbidden) ?? forbidden, port });
    return new OutwardRoute(target, permitted, upstream, clientGone);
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
