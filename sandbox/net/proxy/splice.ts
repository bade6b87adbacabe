import { connect, Socket, type TcpNetConnectOpts } from "node:net";
import type { Duplex } from "node:stream";

const FIRST_BUFFER_BYTES = 16 * 1024;
const USUAL_BUFFER_BYTES = 64 * 1024;
const LARGE_BUFFER_BYTES = 512 * 1024;
/** Only so many connections get large buffers, so that many slow readers cannot fill the daemon's memory. */
const LARGE_BUFFER_SOCKETS = 32;

let socketsWithLargeBuffers = 0;

/** By socket, the other socket that its input is being copied to. */
const destinations = new WeakMap<Duplex, Socket>();

/**
 * Like `net.connect`, but once the socket is spliced its input goes through buffers that are used again. An
 * ordinary socket makes a new buffer for each read, and collecting those costs several times as much as the copying.
 */
export function connectForSplice(options: TcpNetConnectOpts): Socket {
  let bytes = FIRST_BUFFER_BYTES;
  /** A buffer that no write is using. */
  let free: Uint8Array | undefined;
  const nextBuffer = (): Uint8Array => {
    const buffer = free?.length === bytes ? free : Buffer.allocUnsafeSlow(bytes);
    free = undefined;
    return buffer;
  };
  const grow = (): void => {
    if (bytes === FIRST_BUFFER_BYTES) bytes = USUAL_BUFFER_BYTES;
    else if (bytes === USUAL_BUFFER_BYTES && socketsWithLargeBuffers < LARGE_BUFFER_SOCKETS) {
      bytes = LARGE_BUFFER_BYTES;
      socketsWithLargeBuffers++;
      socket.on("close", () => socketsWithLargeBuffers--);
    }
  };
  const onRead = (length: number, buffer: Uint8Array): boolean => {
    const chunk = buffer.subarray(0, length);
    const to = destinations.get(socket);
    if (length === bytes) grow();
    if (!to?.writable || socket.readableLength > 0) {
      free = buffer;
      return socket.push(Buffer.from(chunk));
    }
    let isWaiting = false;
    to.write(chunk, () => {
      if (!isWaiting) return;
      free = buffer;
      socket.resume();
    });
    isWaiting = to.writableLength > 0;
    if (!isWaiting) free = buffer;
    return !isWaiting;
  };
  const socket: Socket = connect({ ...options, onread: { buffer: nextBuffer, callback: onRead } });
  return socket;
}

/** Copies each stream into the other until both have ended. */
export function splice(one: Duplex, other: Duplex): void {
  copy(one, other);
  copy(other, one);
}

/** `from` is read no faster than `to` is written. When `from` closes, so does `to`. */
export function copy(from: Duplex, to: Duplex): void {
  // After an orderly end, what is still on its way is delivered first.
  const close = (): void => void (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
  if (from.destroyed) {
    close();
    return;
  }
  if (to instanceof Socket) destinations.set(from, to);
  from
    .on("error", () => {})
    .on("close", close)
    .pipe(to);
}
