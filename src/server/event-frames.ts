// Audit events as WebSocket frames. `ws` would encode and frame each event again for every subscriber.
import { Sender } from "ws";
import type { LoggedEvent } from "../../runtime/store/audit/audit-log.ts";

// `ws` exports this, and its types leave it out.
declare module "ws" {
  const Sender: { frame(data: Buffer, options: typeof TEXT_FRAME): Buffer[] };
}

export const notificationOf = (eventJson: string): string =>
  `{"jsonrpc":"2.0","method":"event","params":${eventJson}}`;

/** A whole text, as a server sends it. */
const TEXT_FRAME = { fin: true, opcode: 1, mask: false };

export const textFrames = (texts: string[]): Buffer =>
  Buffer.concat(texts.flatMap((text) => Sender.frame(Buffer.from(text), TEXT_FRAME)));

const framed = new WeakMap<LoggedEvent[], Buffer>();

/** All who pass the same array share one buffer. */
export function framesOf(events: LoggedEvent[]): Buffer {
  const frames = framed.get(events) ?? textFrames(events.map(({ json }) => notificationOf(json)));
  framed.set(events, frames);
  return frames;
}
