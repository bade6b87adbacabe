// The outside world: a loopback server that tools report to, and a second one that none is granted.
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
    // The effect has happened and its tool has not heard so: the worst time for a kill.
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
