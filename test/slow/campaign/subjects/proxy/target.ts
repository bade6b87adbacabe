// A server that only the programs of one turn are told of. It records each connection, also one that says nothing.
import { once } from "node:events";
import { createServer } from "node:net";

const REQUEST = /^GET \/(hold|answer)\?call=(\S+) /;

/** It answers `/answer` at once. It never answers `/hold`, and adds that connection to `held`. */
export async function startTarget({ record, moments }) {
  const [sockets, held] = [[], []];
  const entry = { windows: [], connections: [] };
  const server = createServer((socket) => {
    const connection = { at_ms: Date.now() };
    entry.connections.push(connection);
    sockets.push(socket.on("error", () => {}));
    moments.emit("a connection through the proxy");
    socket.once("data", (data) => {
      const [, path, tag] = REQUEST.exec(data) ?? [];
      // Another program on the machine may still be calling the port's last owner.
      Object.assign(connection, { tag, isForeign: !tag });
      if (path === "hold") held.push(socket);
      else socket.end("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  entry.port = server.address().port;
  record.proxy.targets.push(entry);
  return {
    host: `127.0.0.1:${entry.port}`,
    held,
    /** Records that these plans may reach the server from now on. Returns a function that ends that. */
    allow(plans) {
      const window = { plans: plans.map(({ id }) => id), from_ms: Date.now() };
      entry.windows.push(window);
      return () => Object.assign(window, { to_ms: Date.now() });
    },
    [Symbol.dispose]() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
