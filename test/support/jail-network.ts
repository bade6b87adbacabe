// An agent whose jail has a list of hosts, in a daemon that never asks a real name server.
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startDaemon } from "./daemon.ts";
import { scratch } from "./system.ts";
import { agentIn } from "./workspace.ts";

const NO_PROXIES = Object.fromEntries(
  ["http", "https", "all", "no"].flatMap((kind) => [`${kind}_proxy`, `${kind.toUpperCase()}_PROXY`]).map((name) => [name, ""]),
);

export const startOffline = ({ env = {}, ...options } = {}) =>
  startDaemon({
    ...options,
    env: { ...NO_PROXIES, NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "names.cjs"))}`, ...env },
  });

export async function agentWith(daemon, allowed_hosts, params = {}) {
  const agent = await agentIn(daemon, scratch(), { allowed_hosts, ...params });
  const exec = (command) => agent.run("shell.exec", { command });
  return {
    ...agent,
    exec,
    /** Runs a script in the jail, with `net` and `once` at hand, and `proxy` as the options that connect to the proxy. */
    async node(script) {
      const prelude = `import net from "node:net"; import { once } from "node:events";
        const { hostname: host, port } = new URL(process.env.HTTP_PROXY); const proxy = { host, port };
        const answerTo = async (text, socket = net.connect(proxy)) => {
          socket.on("error", () => {}).write(text);
          return (await socket.toArray().catch(() => [])).join("");
        };`;
      await agent.write("script.mjs", prelude + script);
      return exec("node script.mjs");
    },
    waiting: async () => (await daemon.call("approval.list", { session: agent.session.id })).approvals,
  };
}

/** A TCP server on the loopback. It counts its connections. */
export async function startTcpServer(serve) {
  const sockets = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    serve(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, sockets };
}
