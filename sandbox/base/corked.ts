import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { afterMicrotasks } from "./batcher.ts";

/** Returns a `send` that writes all the frames of one burst of work in a single system call. */
export function corkedSender(socket: WebSocket, stream: Duplex): (text: string) => void {
  let isCorked = false;
  const uncork = (): void => {
    isCorked = false;
    stream.uncork();
  };
  return (text) => {
    if (!isCorked) {
      isCorked = true;
      stream.cork();
      afterMicrotasks(uncork);
    }
    socket.send(text);
  };
}
