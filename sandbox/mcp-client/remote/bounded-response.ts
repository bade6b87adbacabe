import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { exactBody, exactEvents } from "../exact-result.ts";

/** Where the last event of a stream ends in this chunk, or -1. */
function endOfEvent(chunk: Uint8Array): number {
  const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  return Math.max(bytes.lastIndexOf("\n\n"), bytes.lastIndexOf("\n\r\n"));
}

/**
 * A server's response with the size of each message limited, large numbers kept exact, and secrets taken out.
 * The SDK does none of these.
 */
export function boundedResponse(response: Response, scrub: (text: string) => string): Response {
  if (!response.body) return response;
  const { mcp_message_bytes } = SANDBOX_LIMITS;
  const isStream =
    response.ok && response.headers.get("content-type")?.toLowerCase().startsWith("text/event-stream");
  let bytes = 0;
  const bound = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const end = isStream ? endOfEvent(chunk) : -1;
      bytes = end < 0 ? bytes + chunk.length : chunk.length - end;
      if (bytes > mcp_message_bytes)
        throw new Error(`it sent a message of more than ${mcp_message_bytes} bytes`);
      controller.enqueue(chunk);
    },
  });
  // Each piece is a whole message, or else a field of a stream, such as the address for requests, which may hold a token.
  const cleaned = (piece: string): string => (isStream && !piece.includes("{") ? piece : scrub(piece));
  const body = response.body
    .pipeThrough(bound)
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(isStream ? exactEvents() : exactBody())
    // Node's TextEncoderStream is not used, because it is slow: it encodes one character at a time.
    .pipeThrough(new TransformStream({ transform: (text, out) => out.enqueue(Buffer.from(cleaned(text))) }));
  return new Response(body, response);
}
