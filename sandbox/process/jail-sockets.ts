import { type ChildProcess, spawn } from "node:child_process";
import { Server, Socket } from "node:net";
import { CodedError } from "../base/coded-error.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { packagePath } from "../base/package-path.ts";
import { systemPath } from "../base/system-path.ts";
import type { SocketOrder, SocketReport } from "../guest/socket-maker.ts";
import type { Target } from "../net/hosts.ts";
import type { Jail } from "./launcher.ts";

/** Connections come in bursts, as when a browser loads a page, so the helper waits this long for the next. */
const LINGER_MS = 5000;
const KINDS = { listen: Server, connect: Socket };

type Made = Server | Socket;

/** Gives the daemon sockets on a jail's loopback. The helper that makes them runs only while it is needed. */
export class JailSockets {
  readonly #jail: Jail;
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown> & Pick<SocketOrder, "action">>();
  #helper: ChildProcess | undefined;
  #lastId = 0;
  #idle: NodeJS.Timeout | undefined;

  constructor(jail: Jail) {
    this.#jail = jail;
  }

  async listen(at: Target): Promise<Server> {
    const server = (await this.#order("listen", at, 0)) as Server;
    // A failed accept, as when descriptors run out, must not end the daemon.
    return Object.assign(server, { allowHalfOpen: true, noDelay: true }).on("error", () => {});
  }

  async connect(to: Target): Promise<Socket> {
    const socket = (await this.#order("connect", to, LINGER_MS)) as Socket;
    socket.allowHalfOpen = true;
    return socket.setNoDelay().on("error", () => {});
  }

  /** Ends the helper. The sockets that it has made stay open. */
  stop(): void {
    clearTimeout(this.#idle);
    this.#helper?.kill("SIGKILL");
    this.#helper = undefined;
    for (const { reject } of this.#waiting.values())
      reject(new Error("the helper that makes a jail's sockets has ended"));
  }

  async #order(action: SocketOrder["action"], { host, port }: Target, linger_ms: number): Promise<unknown> {
    clearTimeout(this.#idle);
    this.#helper ??= this.#start();
    const id = ++this.#lastId;
    const answer = Promise.withResolvers<unknown>();
    this.#waiting.set(id, { ...answer, action });
    const timeout = setTimeout(() => this.stop(), SANDBOX_LIMITS.jail_socket_ms);
    try {
      this.#helper.send?.({ id, action, host, port } satisfies SocketOrder);
      return await answer.promise;
    } finally {
      clearTimeout(timeout);
      this.#waiting.delete(id);
      if (this.#waiting.size === 0) this.#idle = setTimeout(() => this.stop(), linger_ms).unref();
    }
  }

  #start(): ChildProcess {
    const node = [process.execPath, "--v8-pool-size=1", packagePath("dist/socket-maker.cjs")];
    const [file = "", ...args] = this.#jail.inNetwork(node);
    const helper = spawn(file, args, {
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      cwd: "/",
      env: { PATH: systemPath() },
    });
    const ended = (): void => void (this.#helper === helper && this.stop());
    return helper
      .on("error", ended)
      .on("exit", ended)
      .on("message", (report: SocketReport | null, made?: Made) => this.#take({ ...report }, made));
  }

  /** The helper runs in the jail, so its reports are not trusted. */
  #take({ id = 0, error }: Partial<SocketReport>, made: Made | undefined): void {
    const order = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (order && made instanceof KINDS[order.action]) {
      order.resolve(made);
      return;
    }
    if (made && "destroy" in made) made.destroy();
    else made?.close();
    // A socket that the daemon has no descriptor for is dropped on its way.
    const code = typeof error === "string" ? error : "EMFILE";
    order?.reject(new CodedError(code, `no socket could be made in the jail (${code})`));
  }
}
