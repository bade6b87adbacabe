// The WebSocket at /attach?plan=ID, between the operator's terminal and a wrapped program. A binary message is a
// stream's index and its bytes. A text message is JSON. With `&starter`, the program is stopped when the connection ends.
import { z } from "zod";

/** What a program prints, and likewise what it is sent. `terminal` carries the streams that are no pipes. */
export const STREAMS = ["terminal", "stdin", "stdout", "stderr"] as const;
export type StreamName = (typeof STREAMS)[number];
export type OutputName = Exclude<StreamName, "stdin">;

export const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGQUIT"] as const;

const cells = z.int().min(1).max(65_535);
export const terminalSize = { columns: cells, rows: cells };

export const viewerMessage = z.discriminatedUnion("type", [
  z.object({ type: z.literal("size"), ...terminalSize, redraws: z.boolean().optional() }),
  z.object({ type: z.literal("signal"), signal: z.enum(FORWARDED_SIGNALS) }),
  z.object({ type: z.literal("input_ended") }),
  z.object({ type: z.literal("output_closed"), stream: z.enum(["stdout", "stderr"]) }),
]);
export type ViewerMessage = z.infer<typeof viewerMessage>;

/** The daemon's answer to each binary message. A viewer that waits for it never has a signal stuck behind its input. */
export const INPUT_TAKEN = '{"type":"input_taken"}';
/** The daemon's last message, once the program's work is staged and its end is recorded. */
export const RUN_ENDED = '{"type":"ended"}';

export const frameOf = (stream: StreamName, bytes: Uint8Array): Buffer =>
  Buffer.concat([Buffer.of(STREAMS.indexOf(stream)), bytes]);

export const readFrame = (frame: Buffer): { stream: StreamName | undefined; bytes: Buffer } => ({
  stream: STREAMS[frame[0] ?? -1],
  bytes: frame.subarray(1),
});
