// Runs in a jail's network, where none of the jail's programs can see it. It makes sockets there for the daemon,
// and hands each over. A socket stays in the network in which it was made.
import { connect, createServer, type Server, type Socket } from "node:net";

export interface SocketOrder {
  id: number;
  action: "listen" | "connect";
  host: string;
  port: number;
}

/** Without `error`, the socket comes with it. */
export interface SocketReport {
  id: number;
  error?: string;
}

process.on("message", ({ id, action, host, port }: SocketOrder) => {
  const report = (error?: string, made?: Server | Socket, sent?: () => void): void =>
    void process.send?.({ id, error } satisfies SocketReport, made, {}, sent);
  const fail = ({ code }: NodeJS.ErrnoException): void => report(code ?? "EIO");
  if (action === "listen") {
    // Node emits no `disconnect` while a socket waits to be taken, so a server must not keep this process alive.
    const server = createServer().unref().on("error", fail);
    server.listen({ host, port }, () => report(undefined, server, () => server.close()));
  } else {
    // It is paused, so that what the server says first is left for the daemon to read.
    const socket: Socket = connect({ host, port }, () => report(undefined, socket)).pause();
    socket.on("error", fail);
  }
});
process.on("disconnect", () => process.exit());
