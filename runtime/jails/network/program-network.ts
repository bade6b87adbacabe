import type { Socket } from "node:net";
import { type ProxyError, REFUSED } from "../../../sandbox/net/proxy/proxy-error.ts";
import type { LaunchSpec, ProcessHandle, ProgramStarter } from "../../../sandbox/process/launcher.ts";
import { LIMITS } from "../../base/limits.ts";

/** It lies above the ports that the kernel hands out, and far from those that servers like. */
export const PROXY_PORT = 61_080;
/** Where a wrapped program finds its models, its hooks and the gated tools. */
export const WRAP_PORT = 61_081;

/** The jail's own loopback, and its own name. Some programs would need `[::1]` too, but Python's httpx fails on it. */
const DIRECT = "localhost,.localhost,127.0.0.1,0.0.0.0,::1,toolward";

export interface NetworkTerms {
  /** The job that starts the program. */
  job: string | undefined;
  /** What only this program may reach, besides its jail's hosts. */
  own_hosts?: string[];
  /** Takes the connections to `WRAP_PORT`. At most one program of a jail has it. */
  accept?(socket: Socket): void;
}

/** One program's use of its jail's proxy. It has a proxy address of its own, which tells whose a refusal is. */
export class ProgramNetwork implements ProgramStarter {
  readonly address: string;
  readonly job: string | undefined;
  readonly own_hosts: string[];
  readonly accept: NetworkTerms["accept"];
  /** Undefined until it is started. */
  handle: ProcessHandle | undefined;
  readonly #jail: ProgramStarter;
  /** By host, what the program was told. */
  readonly #refusals = new Map<string, string>();
  readonly #advising = new Map<string, Promise<string>>();
  #failure: string | undefined;

  constructor(jail: ProgramStarter, address: string, { job, own_hosts = [], accept }: NetworkTerms) {
    this.#jail = jail;
    this.address = address;
    this.job = job;
    this.own_hosts = own_hosts;
    this.accept = accept;
  }

  start(spec: LaunchSpec): ProcessHandle {
    const env = spec.confinement.network ? spec.env : { ...this.#variables(), ...spec.env };
    this.handle = this.#jail.start({ ...spec, env });
    return this.handle;
  }

  get blockedHosts(): string[] {
    return [...this.#refusals.keys()];
  }

  /** What the program was last told of the first host that it was refused, and its first failure of another kind. */
  get hint(): string | undefined {
    return [this.#refusals.values().next().value, this.#failure].filter(Boolean).join(" ") || undefined;
  }

  /** Resolves with `cause` and the advice that follows it. Tries that overlap share one search for advice. */
  async noteRefusal(host: string, cause: string, advise: () => Promise<string>): Promise<string> {
    if (!this.#refusals.has(host)) {
      if (this.#refusals.size >= LIMITS.blocked_hosts) return cause;
      this.#refusals.set(host, cause);
    }
    const advising = this.#advising.get(host) ?? advise().finally(() => this.#advising.delete(host));
    this.#advising.set(host, advising);
    const text = `${cause} ${await advising}`.trim();
    this.#refusals.set(host, text);
    return text;
  }

  /** Keeps the reason for the hint, since few clients show what a proxy has answered for a tunnel. */
  noteFailure({ status, message }: ProxyError): void {
    if (status !== REFUSED) this.#failure ??= `A connection failed: ${message}`;
  }

  #variables(): Record<string, string> {
    const proxy = `http://${this.address}:${PROXY_PORT}`;
    return {
      // Programs differ in which case they read.
      ...{ HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: DIRECT },
      ...{ http_proxy: proxy, https_proxy: proxy, no_proxy: DIRECT },
      NODE_USE_ENV_PROXY: "1",
    };
  }
}
