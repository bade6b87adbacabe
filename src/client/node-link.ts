import type { Duplex } from "node:stream";
import { text as readText } from "node:stream/consumers";
import WebSocket from "ws";
import { corkedSender } from "../../sandbox/base/corked.ts";
import { ToolwardError } from "./errors.ts";
import type { Link, LinkEvents } from "./link.ts";

const HANDSHAKE_MS = 10_000;

export function dialSocket(url: string, token: string, events: LinkEvents): Promise<Link> {
  return new Promise((resolve, reject) => {
    const headers = { authorization: `Bearer ${token}` };
    const socket = new WebSocket(url, { headers, handshakeTimeout: HANDSHAKE_MS, perMessageDeflate: false });
    socket.on("error", (error) =>
      reject(
        new ToolwardError(
          "unreachable",
          `The daemon at ${url} cannot be reached: ${error.message}. If it is not running, start it with: toolward start`,
        ),
      ),
    );
    socket.on("unexpected-response", async (_, response) => {
      const kind =
        response.statusCode === 401 || response.statusCode === 403 ? "unauthorized" : "unreachable";
      reject(new ToolwardError(kind, await readText(response).catch(() => `HTTP ${response.statusCode}`)));
      socket.terminate();
    });
    socket.on("upgrade", (response) => {
      const stream: Duplex = response.socket;
      socket.on("open", () => {
        socket.on("message", (data) => events.message(data.toString())).on("close", events.closed);
        resolve({ send: corkedSender(socket, stream), close: () => socket.close(1000) });
      });
    });
  });
}
