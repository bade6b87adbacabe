import { SANDBOX_LIMITS } from "../base/limits.ts";
import { Host } from "./host.ts";

export interface HostStatus {
  pid: number | null;
  sessions: number;
  activations: number;
  rss_mb: number;
}

const sessionsOf = (host: Host): Set<string> => new Set(host.guests.values().map(({ session }) => session));
const isEmpty = (host: Host): boolean => host.guests.size === 0;

/** Gives each session its own host until `maxHosts` is reached, and keeps an empty host ready for the next. */
export class HostPool {
  readonly #maxHosts: number;
  #hosts: Host[] = [new Host()];

  constructor(maxHosts: number) {
    this.#maxHosts = maxHosts;
  }

  hostFor(session: string): Host {
    this.#hosts = this.#hosts.filter((host) => host.isAlive);
    const own = this.#hosts.find((host) => host.guests.values().some((guest) => guest.session === session));
    if (own) return own;
    const inUse = this.#hosts.filter((host) => !isEmpty(host));
    if (inUse.length >= this.#maxHosts) {
      return inUse.reduce((least, host) => (host.guests.size < least.guests.size ? host : least));
    }
    const host = this.#hosts.find(isEmpty) ?? this.#spawn();
    const hasSpare = this.#hosts.some((other) => other !== host && isEmpty(other));
    if (!hasSpare && inUse.length + 1 < this.#maxHosts) this.#spawn();
    return host;
  }

  /** Ends the hosts that have long been empty, except for one spare. */
  sweep(): void {
    const [, ...surplus] = this.#hosts.filter((host) => host.isAlive && isEmpty(host));
    for (const host of surplus) {
      if (Date.now() - host.emptySinceMs > SANDBOX_LIMITS.host_idle_ms) host.kill("sandbox_crashed", "idle");
    }
  }

  status(): HostStatus[] {
    return this.#hosts
      .filter((host) => host.isAlive)
      .map((host) => ({
        pid: host.pid ?? null,
        sessions: sessionsOf(host).size,
        activations: host.guests.size,
        rss_mb: host.rss_mb,
      }));
  }

  async close(): Promise<void> {
    for (const host of this.#hosts) host.kill("sandbox_crashed", "the daemon stopped");
    await Promise.all(this.#hosts.map((host) => host.exited));
  }

  #spawn(): Host {
    const host = new Host();
    this.#hosts.push(host);
    return host;
  }
}
