// /attach: the operator's terminal, joined to a wrapped program. runtime/protocol/attach.ts has its messages.
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { quote } from "../../runtime/base/errors.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { frameOf, INPUT_TAKEN, RUN_ENDED, readFrame, viewerMessage } from "../../runtime/protocol/attach.ts";
import type { ProgramStreams, Viewer } from "../../runtime/wraps/program-streams.ts";
import { type Run, TERMINAL_LOST } from "../../runtime/wraps/run.ts";
import type { Wraps } from "../../runtime/wraps/wraps.ts";
import { type Authenticate, assertLocal, HttpError } from "./access.ts";

const BAD_MESSAGE = 1007;

export const isForAttach = ({ url = "" }: IncomingMessage): boolean => url.split("?")[0] === "/attach";

export class AttachEndpoint {
  readonly #wraps: Wraps;
  readonly #authenticate: Authenticate;
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: LIMITS.frame_bytes });

  constructor(wraps: Wraps, authenticate: Authenticate) {
    this.#wraps = wraps;
    this.#authenticate = authenticate;
  }

  /** Throws an `HttpError` for a request that is refused. */
  upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): void {
    assertLocal(request);
    if (this.#authenticate(request) !== undefined) throw new HttpError(403, "Only the operator may attach.");
    const asked = new URLSearchParams(request.url?.split("?")[1]);
    const run = this.#wraps.runOf(asked.get("plan") ?? "");
    const streams = run?.streams;
    if (!streams) throw new HttpError(404, `No wrapped program is running in ${quote(asked.get("plan"))}.`);
    if (streams.viewers.size >= LIMITS.wrap_viewers)
      throw new HttpError(429, `${LIMITS.wrap_viewers} terminals are attached already. Detach one.`);
    this.#sockets.handleUpgrade(request, stream, head, (socket) =>
      join(socket, run, streams, asked.has("starter") && run.awaitsStarter),
    );
  }

  close(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
  }
}

function join(socket: WebSocket, run: Run, streams: ProgramStreams, isStarter: boolean): void {
  let stall: NodeJS.Timeout | undefined;
  const sent = (): void => {
    if (viewer.isBehind) return;
    clearTimeout(stall);
    stall = undefined;
    streams.flow();
  };
  const viewer: Viewer = {
    get isBehind() {
      return socket.bufferedAmount > LIMITS.send_buffer_bytes;
    },
    show({ stream, bytes }) {
      socket.send(frameOf(stream, bytes), sent);
      // The terminal that started a program may hold it up for any time, as it would without Toolward.
      if (this.isBehind && !isStarter)
        stall ??= setTimeout(() => socket.terminate(), LIMITS.wrap_viewer_stall_ms);
    },
  };
  socket.on("error", () => socket.terminate());
  socket.on("close", () => {
    clearTimeout(stall);
    streams.remove(viewer);
    if (isStarter) void run.stop(TERMINAL_LOST);
  });
  socket.on("message", (data: Buffer, isBinary) => {
    try {
      if (!isBinary) return streams.obey(viewerMessage.parse(JSON.parse(data.toString())));
      const { stream, bytes } = readFrame(data);
      streams.write(stream, bytes, () => socket.send(INPUT_TAKEN));
    } catch {
      socket.close(BAD_MESSAGE, "That message is not understood.");
    }
  });
  if (isStarter) run.awaitsStarter = false;
  streams.add(viewer, isStarter);
  void run.finished.then(() => socket.send(RUN_ENDED));
}
