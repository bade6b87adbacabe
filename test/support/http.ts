// Loopback servers for one test, and a tool that fetches from them.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { scratch } from "./system.ts";

const ROUTES = {
  "/redirect": ({ query }, response) =>
    response.writeHead(Number(query.get("status") ?? 302), { location: query.get("to") }).end("moved"),
  "/hang": () => {},
  "/drop": (_, response) => response.destroy(),
};

const echo = ({ method, url, headers, body }, response) =>
  response.end(JSON.stringify({ method, url, headers, body: body.toString() }));

/**
 * Starts a server that answers by `routes`, and otherwise echoes the request as JSON. It keeps every request
 * and counts connections.
 */
export async function startServer(routes = {}, tls = undefined) {
  const seen = { requests: [], connections: 0, open: 0 };
  const server = (tls ? https : http).createServer(tls ?? {}, async (incoming, response) => {
    const { method, url, headers } = incoming;
    const { pathname, searchParams: query } = new URL(url, "http://localhost");
    const request = { method, url, headers, query, body: await buffer(incoming) };
    seen.requests.push(request);
    (routes[pathname] ?? ROUTES[pathname] ?? echo)(request, response);
  });
  server.on("connection", (socket) => {
    seen.connections++;
    seen.open++;
    socket.on("close", () => seen.open--);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const url = `${tls ? "https" : "http"}://127.0.0.1:${port}`;
  const redirect = (to, status = 302) => `${url}/redirect?${new URLSearchParams({ to, status })}`;
  return Object.assign(seen, { port, host: `127.0.0.1:${port}`, url, redirect });
}

/** A self-signed certificate for the name localhost, or else for these names, and for no address. */
export function localhostCertificate(...names) {
  const cwd = scratch();
  const args = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost";
  const more = names.length > 0 ? ["-addext", `subjectAltName=${names.map((name) => `DNS:${name}`)}`] : [];
  execFileSync("openssl", [...args.split(" "), ...more], { cwd, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  return { key, cert, file: join(cwd, "cert") };
}

/** A tool that fetches its input's `url` with the rest as options, and logs and returns all it learns. */
export function fetcher(manifest) {
  const code = `export async function execute({ url, ...init }, ctx) {
    const learnt = await ctx.fetch(url, init).then(
      async (it) => ({ ...it, headers: Object.fromEntries(it.headers), text: await it.text() }),
      ({ code, message, stack }) => ({ code, message, stack }),
    );
    ctx.log(learnt);
    return learnt;
  }`;
  return { code, ...manifest };
}

/** Calls a tool, and gives its output, or its error if it has none. */
export const outputOf =
  (agent) =>
  async (tool, url, init = {}) => {
    const job = await agent.submit(tool, { url, ...init });
    return job.output ?? job.error;
  };
