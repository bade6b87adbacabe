import { LRUCache } from "lru-cache";
import { kindOf } from "../addresses.ts";
import {
  covers,
  fixedAddresses,
  type HostRule,
  isLoopbackHost,
  mayConnect,
  parseHostRules,
  showRule,
  type Target,
} from "../hosts.ts";
import { hostsOfList } from "../packages/hosts.ts";
import { isPackageList } from "../packages/lists.ts";

const CACHED_LISTS = 100;
export const WEB_PORTS = [80, 443];

const parsed = new LRUCache<string, HostRule[]>({
  max: CACHED_LISTS,
  memoMethod: (hosts) => parseHostRules(hosts.split(" ")),
});
const rulesOf = (hosts: string[]): HostRule[] => (hosts.length > 0 ? parsed.memo(hosts.join(" ")) : []);

/** Whether the host is written as something other than a public address or a name for one. */
export const isLocalHost = (host: string): boolean =>
  fixedAddresses(host)?.some((address) => kindOf(address) !== "public") ?? false;

/** The entry that would allow a target. A web site is named without its port. */
export function entryFor({ host, port }: Target): string {
  const isSite = WEB_PORTS.includes(port) && !isLocalHost(host);
  return showRule({ host, port: isSite ? undefined : port, isWildcard: false });
}

/** What a list of `allowed_hosts` entries means now: `@npm` and its like follow the user's settings. */
export class AllowedHosts {
  readonly #written: HostRule[];
  readonly #registries: HostRule[];

  constructor(entries: string[]) {
    this.#written = rulesOf(entries.filter((entry) => !isPackageList(entry)));
    this.#registries = rulesOf(entries.filter(isPackageList).flatMap(hostsOfList));
  }

  covers(target: Target): boolean {
    return covers(this.#written, target) || covers(this.#registries, target);
  }

  /** A registry that the user's own settings name may lie at any address, as an office's mirror does. */
  mayLeadTo(target: Target, address: string): boolean {
    return covers(this.#registries, target) || mayConnect(this.#written, address, target.port);
  }

  /** The ports of the machine's loopback that it names. */
  loopbackPorts(): Target[] {
    return [...this.#written, ...this.#registries].flatMap(({ host, port, isWildcard }) =>
      port !== undefined && !isWildcard && isLoopbackHost(host) ? { host, port } : [],
    );
  }
}
