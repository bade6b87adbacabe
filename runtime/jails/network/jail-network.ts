// The only way out of a running jail. The daemon holds listeners on the jail's loopback, and accepts there itself.
import type { Server, Socket } from "node:net";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { FetchRefusal } from "../../../sandbox/net/errors.ts";
import { fixedAddresses, isThisMachine, showTarget, type Target } from "../../../sandbox/net/hosts.ts";
import { AllowedHosts, entryFor } from "../../../sandbox/net/proxy/allowed-hosts.ts";
import { type RouteFinder, refuse, servePort, serveProxy } from "../../../sandbox/net/proxy/proxy.ts";
import { ProxyError, REFUSED } from "../../../sandbox/net/proxy/proxy-error.ts";
import { type Route, routeIntoJail } from "../../../sandbox/net/proxy/route.ts";
import { AddressRefusal, type RouteRequest, Router } from "../../../sandbox/net/proxy/router.ts";
import { hasMadeConnection } from "../../../sandbox/process/connection-owner.ts";
import { JailSockets } from "../../../sandbox/process/jail-sockets.ts";
import type { Jail } from "../../../sandbox/process/launcher.ts";
import { notAllowedCause } from "../../gate/host-approvals.ts";
import type { ConnectionQuota } from "./connection-quota.ts";
import type { HostRules } from "./host-rules.ts";
import { type NetworkTerms, PROXY_PORT, ProgramNetwork, WRAP_PORT } from "./program-network.ts";

export interface JailNetworkParts {
  log: Logger;
  connections: ConnectionQuota;
  daemonPort(): number;
}

interface Use {
  target: Target;
  /** What only its program may reach. */
  own_hosts: string[];
  /** Those that it may lead to, once they have been looked up. */
  addresses: string[];
}

function isAllowed(entries: string[], { target, own_hosts, addresses }: Use): boolean {
  const hosts = new AllowedHosts([...entries, ...own_hosts]);
  return hosts.covers(target) && addresses.every((address) => hosts.mayLeadTo(target, address));
}

/** The proxy listens on all of the jail's addresses, since each program has one of its own. */
const PROXY: Target = { host: "0.0.0.0", port: PROXY_PORT };
const WRAP: Target = { host: "127.0.0.1", port: WRAP_PORT };
const FIRST_ADDRESS = 0x7f_40_00_01;
const ADDRESSES = 0x10_00_00;

/**
 * No spelling of NO_PROXY names all of the loopback to every program, so a request for the jail's own `[::1]` or
 * 127.0.0.2 can come to the proxy. All know the two usual names: to send those to the proxy is to ask for the machine's.
 */
const isMeantForJail = ({ host }: Target): boolean =>
  isThisMachine(host) && host !== "localhost" && host !== "127.0.0.1";

export class JailNetwork {
  readonly sockets: JailSockets;
  readonly #parts: JailNetworkParts;
  readonly #jail: Jail;
  readonly #rules: HostRules;
  readonly #router: Router;
  readonly #programs = new Map<string, ProgramNetwork>();
  /** Stands in where the program is not known, as at a named port. */
  readonly #nobody: ProgramNetwork;
  /** By address and port. Undefined where the jail has no such address. */
  readonly #listeners = new Map<string, Server | undefined>();
  /** The open connections, each with its latest target. */
  readonly #connections = new Map<Socket, Use | undefined>();
  readonly #oneAtATime = pLimit(1);
  #joined = 0;
  #isClosed = false;

  constructor(parts: JailNetworkParts, jail: Jail, rules: HostRules) {
    this.#parts = parts;
    this.#jail = jail;
    this.#rules = rules;
    this.#router = new Router(parts.daemonPort());
    this.#nobody = new ProgramNetwork(jail, "", { job: undefined });
    this.sockets = new JailSockets(jail);
    void jail.ended.then(() => this.#close());
  }

  /** Gives a program its way out, until the result is disposed of. The program may start once it is `ready`. */
  join(terms: NetworkTerms): ProgramNetwork & Disposable & { ready: Promise<void> } {
    const bytes = Buffer.alloc(4);
    bytes.writeUInt32BE(FIRST_ADDRESS + (this.#joined++ % ADDRESSES));
    const program = new ProgramNetwork(this.#jail, bytes.join("."), terms);
    this.#programs.set(program.address, program);
    const leave = (): void => {
      this.#programs.delete(program.address);
      if (program.own_hosts.length > 0 || program.accept) void this.#update();
    };
    return Object.assign(program, { ready: this.#update(), [Symbol.dispose]: leave });
  }

  /** Ends the connections to hosts that are no longer allowed, and then updates the listeners. */
  applyNewHosts(): Promise<void> {
    const { entries } = this.#rules;
    for (const [socket, use] of this.#connections) if (use && !isAllowed(entries, use)) socket.destroy();
    return this.#update();
  }

  /** Listens for the proxy and at each named loopback port. It never rejects: without a listener, there is no way out. */
  #update(): Promise<void> {
    return this.#oneAtATime(async () => {
      const wanted = this.#wantedListeners();
      for (const [key, server] of this.#listeners) {
        if (wanted.has(key)) continue;
        server?.close();
        this.#listeners.delete(key);
      }
      const missing = [...wanted].filter(([key]) => !this.#listeners.has(key));
      await Promise.all(missing.map(([key, at]) => this.#listen(key, at)));
    }).catch((err) => this.#parts.log.warn({ err }, "could not update a jail's network"));
  }

  get #wrapped(): ProgramNetwork | undefined {
    return this.#programs.values().find(({ accept }) => accept);
  }

  #namedPorts(): Target[] {
    const own = [...this.#programs.values()].flatMap(({ own_hosts }) => own_hosts);
    return new AllowedHosts([...this.#rules.entries, ...own]).loopbackPorts();
  }

  #wantedListeners(): Map<string, Target> {
    if (this.#isClosed) return new Map();
    const ports = this.#namedPorts()
      .filter((target) => !this.#router.isDaemon(target) && ![PROXY_PORT, WRAP_PORT].includes(target.port))
      .flatMap(({ host, port }) => (fixedAddresses(host) ?? []).map((address) => ({ host: address, port })));
    return new Map([PROXY, ...(this.#wrapped ? [WRAP] : []), ...ports].map((at) => [showTarget(at), at]));
  }

  async #listen(key: string, at: Target): Promise<void> {
    try {
      const server = await this.sockets.listen(at);
      this.#listeners.set(
        key,
        server.on("connection", (socket) => this.#accept(socket, at)),
      );
    } catch (err) {
      // A machine may have no IPv6. After any other failure, the next update tries again.
      if (["EADDRNOTAVAIL", "EAFNOSUPPORT"].includes(Object(err).code)) this.#listeners.set(key, undefined);
      else if (this.#jail.isRunning) this.#parts.log.warn({ err }, `could not listen at ${key} in a jail`);
    }
  }

  #accept(socket: Socket, at: Target): void {
    socket.on("error", () => {});
    const program = this.#programs.get(socket.localAddress ?? "") ?? this.#nobody;
    const noRoom = this.#count(socket);
    if (noRoom !== undefined || this.#isClosed) {
      const error = new ProxyError(503, noRoom ?? "the jail has ended.");
      program.noteFailure(error);
      if (at === PROXY) refuse(socket, error);
      socket.destroySoon();
      return;
    }
    const gone = new AbortController();
    this.#connections.set(socket, undefined);
    socket.on("close", () => {
      this.#connections.delete(socket);
      gone.abort();
    });
    const routeTo: RouteFinder = (target, isPlainHttp) =>
      this.#route(socket, program, { target, isPlainHttp, clientGone: gone.signal });
    if (at === PROXY) serveProxy(socket, routeTo, (error) => program.noteFailure(error));
    else if (at === WRAP) (this.#wrapped?.accept ?? ((it) => it.destroy()))(socket);
    else void servePort(socket, this.#namedAt(at), routeTo);
  }

  /**
   * Counts a new connection, or says why there is no room for it. The connection of a program that has exited looks
   * like one that only waits for its answer, and lasts until the host closes it. So those give way when room is short.
   */
  #count(socket: Socket): string | undefined {
    const take = (): string | undefined =>
      this.#parts.connections.take(socket, this.#rules.session ?? "", this.#connections.size);
    if (take() === undefined) return undefined;
    for (const open of this.#connections.keys())
      if (open.readableEnded) this.#connections.delete(open.destroy());
    return take();
  }

  /** The entry that a listener stands for. `localhost` leads to whichever of its addresses the server is at. */
  #namedAt({ host, port }: Target): Target {
    const named = this.#namedPorts().filter(
      (it) => it.port === port && fixedAddresses(it.host)?.includes(host),
    );
    return (
      named.find((it) => it.host === host) ??
      named.find((it) => it.host === "localhost") ??
      named[0] ?? { host, port }
    );
  }

  async #route(socket: Socket, program: ProgramNetwork, request: RouteRequest): Promise<Route> {
    const { target } = request;
    const { entries } = this.#rules;
    const own_hosts = new AllowedHosts(entries).covers(target) ? [] : await this.#ownHostsFor(socket, target);
    if (!own_hosts && socket.localPort === PROXY_PORT && isMeantForJail(target))
      return routeIntoJail(target, (to) => this.sockets.connect(to));
    if (!own_hosts && !this.#router.isDaemon(target))
      throw await this.#refusal(program, target, notAllowedCause(target), target);
    const use: Use = { target, own_hosts: own_hosts ?? [], addresses: [] };
    this.#connections.set(socket, use);
    try {
      const route = await this.#router.routeTo(request, new AllowedHosts([...entries, ...use.own_hosts]));
      use.addresses = route.addresses;
      // A host may have been taken away during the lookup.
      if (!isAllowed(this.#rules.entries, use)) throw new ProxyError(REFUSED, notAllowedCause(target));
      await this.#rules.recordReached(target, route.addresses, program.job);
      return route;
    } catch (error) {
      if (!(error instanceof FetchRefusal)) throw error;
      const needed = error instanceof AddressRefusal ? error.address : undefined;
      throw await this.#refusal(program, target, error.message, needed);
    }
  }

  /** Records a refusal, and asks for `needed`: what would have to be allowed, if anything could help. */
  async #refusal(
    program: ProgramNetwork,
    target: Target,
    cause: string,
    needed: Target | undefined,
  ): Promise<ProxyError> {
    const advise = async (): Promise<string> => (needed ? this.#rules.ask(needed, program.job) : "");
    const [text] = await Promise.all([
      program.noteRefusal(entryFor(needed ?? target), cause, advise),
      this.#rules.recordRefused(target, program.job, cause),
      needed && this.#rules.recordRefused(needed, program.job, cause),
    ]);
    return new ProxyError(REFUSED, text);
  }

  /** Any program can use another's proxy address, so a program's own hosts need proof that the connection is its own. */
  async #ownHostsFor(socket: Socket, target: Target): Promise<string[] | undefined> {
    for (const { own_hosts, handle } of [...this.#programs.values()])
      if (handle && new AllowedHosts(own_hosts).covers(target) && (await hasMadeConnection(handle, socket)))
        return own_hosts;
    return undefined;
  }

  #close(): void {
    this.#isClosed = true;
    this.sockets.stop();
    for (const socket of this.#connections.keys()) socket.destroy();
    void this.#update();
  }
}
