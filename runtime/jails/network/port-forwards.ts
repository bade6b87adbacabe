import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { refuse } from "../../../sandbox/net/proxy/proxy.ts";
import { ProxyError } from "../../../sandbox/net/proxy/proxy-error.ts";
import { splice } from "../../../sandbox/net/proxy/splice.ts";
import type { JailSockets } from "../../../sandbox/process/jail-sockets.ts";
import { RequestError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";

interface Forward {
  server: Server;
  clients: Set<Socket>;
  /** Resolves with its port on the machine. */
  listening: Promise<number>;
}

/** Ports of the machine's loopback that lead to servers in one plan's jail. They outlast a restart of the jail. */
export class PortForwards {
  readonly #forwards = new Map<number, Forward>();
  readonly #socketsOfJail: () => JailSockets | undefined;

  /** `socketsOfJail` gives undefined while the jail is stopped. */
  constructor(socketsOfJail: () => JailSockets | undefined) {
    this.#socketsOfJail = socketsOfJail;
  }

  /** Resolves with the machine's port: `local_port`, or else a free one. A port that is forwarded keeps its address. */
  async open(port: number, local_port = 0): Promise<number> {
    const actual = await (this.#forwards.get(port) ?? this.#listen(port, local_port)).listening;
    if (local_port !== 0 && actual !== local_port)
      throw new RequestError(
        "conflict",
        `Port ${port} is already forwarded from ${actual}. Stop that first.`,
      );
    return actual;
  }

  /** For each forwarded port, the machine's port that leads to it. */
  get localPorts(): Map<number, number> {
    const local = new Map<number, number>();
    for (const [port, { server }] of this.#forwards)
      if (server.listening) local.set(port, (server.address() as AddressInfo).port);
    return local;
  }

  /** Ends a forward and its connections. Resolves with the machine's port that it had, if there was one. */
  async close(port: number): Promise<number | undefined> {
    const forward = this.#forwards.get(port);
    this.#forwards.delete(port);
    const local_port = await forward?.listening.catch(() => undefined);
    forward?.server.close();
    for (const client of forward?.clients ?? []) client.destroy();
    return local_port;
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#forwards.keys()].map((port) => this.close(port)));
  }

  #listen(port: number, local_port: number): Forward {
    if (this.#forwards.size >= LIMITS.forwards_per_plan)
      throw new RequestError(
        "limit_exceeded",
        `A plan may have ${LIMITS.forwards_per_plan} ports forwarded. Stop one first.`,
      );
    const clients = new Set<Socket>();
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      clients.add(client.on("error", () => {}).on("close", () => clients.delete(client)));
      void this.#join(client, port);
    }).on("error", () => {});
    server.maxConnections = LIMITS.proxy_connections_per_plan;
    const listening = once(server.listen(local_port, "127.0.0.1"), "listening").then(
      () => (server.address() as AddressInfo).port,
      ({ code }) => {
        this.#forwards.delete(port);
        throw new RequestError(
          "conflict",
          `Port ${local_port} of this machine cannot be used (${code}). Choose another.`,
        );
      },
    );
    const forward = { server, clients, listening };
    this.#forwards.set(port, forward);
    return forward;
  }

  async #join(client: Socket, port: number): Promise<void> {
    const sockets = this.#socketsOfJail();
    // A server that was told to listen on `localhost` may be at either address.
    const inside = await sockets
      ?.connect({ host: "127.0.0.1", port })
      .catch(() => sockets.connect({ host: "::1", port }))
      .catch(() => undefined);
    if (inside) splice(client, inside);
    else refuse(client, new ProxyError(502, `nothing listens on port ${port} in the plan's jail.`));
  }
}
