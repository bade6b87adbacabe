// Audit events as WebSocket frames. `ws` would encode and frame each event again for every subscriber.
import type { LoggedEvent } from "../../runtime/store/audit/audit-log.ts";

export const notificationOf = (eventJson: string): string =>
  `{"jsonrpc":"2.0","method":"event","params":${eventJson}}`;

/** The first byte of a frame that holds a whole text. See RFC 6455, section 5.2. */
const WHOLE_TEXT = 0x81;
const LONGEST_HEADER_BYTES = 10;

/** Writes the header of a server's frame, which has no mask. Returns the offset after it. */
function writeHeader(frames: Buffer, offset: number, bytes: number): number {
  frames[offset] = WHOLE_TEXT;
  if (bytes < 126) return frames.writeUInt8(bytes, offset + 1);
  if (bytes < 65_536) return frames.writeUInt16BE(bytes, frames.writeUInt8(126, offset + 1));
  return frames.writeBigUInt64BE(BigInt(bytes), frames.writeUInt8(127, offset + 1));
}

export function textFrames(texts: string[]): Buffer {
  const sizes = texts.map((text) => Buffer.byteLength(text));
  const frames = Buffer.allocUnsafe(sizes.reduce((sum, bytes) => sum + LONGEST_HEADER_BYTES + bytes, 0));
  let end = 0;
  texts.forEach((text, index) => {
    end = writeHeader(frames, end, sizes[index] as number);
    end += frames.write(text, end);
  });
  return frames.subarray(0, end);
}

const framed = new WeakMap<LoggedEvent[], Buffer>();

/** All who pass the same array share one buffer. */
export function framesOf(events: LoggedEvent[]): Buffer {
  const frames = framed.get(events) ?? textFrames(events.map(({ json }) => notificationOf(json)));
  framed.set(events, frames);
  return frames;
}
