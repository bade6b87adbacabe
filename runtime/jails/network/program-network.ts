import type { LaunchSpec, ProcessHandle, ProgramStarter } from "../../../sandbox/process/launcher.ts";
import { LIMITS } from "../../base/limits.ts";

/** It lies above the ports that the kernel hands out, and far from those that servers like. */
export const PROXY_PORT = 61_080;

/** The jail's own loopback, and its own name. */
const DIRECT = "localhost,.localhost,127.0.0.1,0.0.0.0,::1,toolward";

export interface NetworkTerms {
  /** The job that starts the program. */
  job: string | undefined;
  /** What only this program may reach, besides its jail's hosts. */
  own_hosts?: string[];
}

/** One program's use of its jail's proxy. It has a proxy address of its own, which tells whose a refusal is. */
export class ProgramNetwork implements ProgramStarter {
  readonly address: string;
  readonly job: string | undefined;
  readonly own_hosts: string[];
  /** Undefined until it is started. */
  handle: ProcessHandle | undefined;
  readonly #jail: ProgramStarter;
  /** By host, what the program was told. */
  readonly #refusals = new Map<string, { text: string; explaining: Promise<string> }>();

  constructor(jail: ProgramStarter, address: string, { job, own_hosts = [] }: NetworkTerms) {
    this.#jail = jail;
    this.address = address;
    this.job = job;
    this.own_hosts = own_hosts;
  }

  start(spec: LaunchSpec): ProcessHandle {
    const env = spec.confinement.network ? spec.env : { ...this.#variables(), ...spec.env };
    this.handle = this.#jail.start({ ...spec, env });
    return this.handle;
  }

  get blockedHosts(): string[] {
    return [...this.#refusals.keys()];
  }

  /** What the program was told of the first host that it was refused. */
  get hint(): string | undefined {
    return this.#refusals.values().next().value?.text;
  }

  /** Resolves with `cause` and the advice that follows it. Advice is sought once a host, however often the program tries. */
  async noteRefusal(host: string, cause: string, advise: () => Promise<string>): Promise<string> {
    const earlier = this.#refusals.get(host);
    if (earlier) return earlier.explaining;
    if (this.#refusals.size >= LIMITS.blocked_hosts) return cause;
    const explaining: Promise<string> = advise().then((advice) => {
      refusal.text = `${cause} ${advice}`.trim();
      return refusal.text;
    });
    const refusal = { text: cause, explaining };
    this.#refusals.set(host, refusal);
    return explaining;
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
