// A fake model API on loopback, whose every answer the test supplies.
import { on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * `nextTurn()` resolves with the client's next request to the model: its `body`, and `answer(events)`. The
 * server is also the client's proxy. It refuses every other host, and lists those in `otherHosts`. `keys` are
 * those that requests came with.
 * @param api one of model-apis.ts
 */
export async function startModel(api) {
  const otherHosts = [];
  const keys = new Set();
  const server = createServer(async (request, response) => {
    const { authorization, "x-api-key": anthropic, "x-goog-api-key": gemini } = request.headers;
    keys.add(anthropic ?? gemini ?? authorization?.replace("Bearer ", ""));
    const body = request.method === "POST" ? await json(request) : undefined;
    const answer = (events) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.end(
        events.map((it) => `${it.type ? `event: ${it.type}\n` : ""}data: ${JSON.stringify(it)}\n\n`).join(""),
      );
    };
    if (body && api.isTurn(request.url, body)) return server.emit("turn", { body, answer });
    const aside = body && api.answerAside?.(request.url, body);
    response.writeHead(aside ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(aside ?? {}));
  });
  server.on("connect", ({ url }, socket) => {
    otherHosts.push(url);
    socket.destroy();
  });
  const turns = on(server, "turn");
  let coming = turns.next();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    otherHosts,
    keys,
    close: () => server.close().closeAllConnections(),
    /** Resolves when there is a next turn, and leaves it to `nextTurn`. */
    hasTurn: () => coming.then(() => true),
    async nextTurn() {
      const { value } = await coming;
      coming = turns.next();
      return value[0];
    },
  };
}
