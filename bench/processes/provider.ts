// A provider of models whose streams begin at once, and last for as long as the request says.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const event = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;
const usage = { input_tokens: 1, output_tokens: 1 };
const DELTA = event({ type: "content_block_delta", delta: { text: "word ".repeat(200) } });

/** A request's `anthropic-beta` header gives the number of further events, and the ms between them. */
export async function listen(): Promise<string> {
  const server = createServer(async (request, response) => {
    await buffer(request);
    const [events = 0, pause_ms] = `${request.headers["anthropic-beta"]}`.split(",").map(Number);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(event({ type: "message_start", message: { usage } }));
    for (let sent = 0; sent < events; sent++) response.write(await sleep(pause_ms, DELTA));
    response.end(await sleep(pause_ms, event({ type: "message_delta", usage })));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
