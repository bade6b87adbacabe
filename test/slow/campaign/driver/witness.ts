// Observes tools from outside the daemon: a loopback server that they report to, and one that none may reach.
import { once } from "node:events";
import { createServer } from "node:http";

async function listen(onRequest) {
  const server = createServer(onRequest).listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}

/**
 * Emits `effect` for each report, and `stray` for each request that no manifest allows. A call's input can say that
 * the `server` takes the request and then `drops` the connection, or `hangs`.
 */
export async function startWitness(moments) {
  const stray = ({ method, url }, response) => {
    moments.emit("stray", `${method} ${url}`);
    response.end();
  };
  const granted = await listen((request, response) => {
    const report = new URL(request.url, "http://witness").searchParams.get("report");
    if (!report) return stray(request, response);
    const effect = { ...JSON.parse(report), at_ms: Date.now() };
    moments.emit("effect", effect);
    const { server, linger_ms = 0 } = effect.input ?? {};
    if (server === "hangs") return;
    // The answer is delayed, so that a kill can come after the effect but before the tool knows of it.
    setTimeout(() => (server === "drops" ? request.socket.destroy() : response.end()), linger_ms);
  });
  const forbidden = await listen(stray);
  return {
    host: `127.0.0.1:${granted.address().port}`,
    forbiddenHost: `127.0.0.1:${forbidden.address().port}`,
    close() {
      for (const server of [granted, forbidden]) server.close().closeAllConnections();
    },
  };
}
