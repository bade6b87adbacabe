import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** A loopback server. `onRequest` gets only whole requests, each with its JSON body if it has one. */
export async function serveJson(onRequest, fail) {
  const server = createServer((request, response) => {
    const answer = (body) => onRequest(body ? JSON.parse(body) : undefined, request, response);
    text(request)
      .then(answer, () => {})
      .catch(fail);
  });
  // The daemon could not tell a connection that is closed for being idle from one that broke during a request.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { host: `127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
