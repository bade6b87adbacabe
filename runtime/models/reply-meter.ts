import { createParser, type EventSourceMessage, type EventSourceParser } from "eventsource-parser";
import { type JsonObject, parseIfJson } from "../base/json.ts";
import { LIMITS } from "../base/limits.ts";
import { type Ask, type Dialect, objectsIn, type Report } from "./apis/dialect.ts";

const textOf = ({ event, id, data }: EventSourceMessage): string =>
  `${event ? `event: ${event}\n` : ""}${id ? `id: ${id}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;

/** Reads a reply's usage as the reply goes by. Of a stream it keeps one event at most. */
export class ReplyMeter {
  readonly report: Report;
  readonly #dialect: Dialect;
  readonly #isStream: boolean;
  readonly #isUnwanted: ((event: JsonObject) => boolean) | undefined;
  readonly #decoder = new TextDecoder();
  #parser: EventSourceParser | undefined;
  /** A copy of a reply that is one JSON value. */
  #chunks: Buffer[] = [];
  #bytes = 0;
  #wanted = "";

  /** `isUnwanted` picks events that the client must not get. */
  constructor(
    dialect: Dialect,
    { stream, replies }: Ask,
    isUnwanted: ((event: JsonObject) => boolean) | undefined,
  ) {
    this.#dialect = dialect;
    this.#isStream = stream;
    this.report = { openReplies: replies };
    this.#isUnwanted = isUnwanted;
  }

  begin(contentType = ""): void {
    // Some servers give a stream no type, or a wrong one.
    if (!/event-stream/i.test(contentType) && (!this.#isStream || /json/i.test(contentType))) return;
    this.#parser = createParser({
      maxBufferSize: LIMITS.model_reply_bytes,
      onEvent: (message) => {
        const events = this.#observe(message.data);
        if (this.#isUnwanted && !events.some(this.#isUnwanted)) this.#wanted += textOf(message);
      },
      onComment: (comment) => {
        if (this.#isUnwanted) this.#wanted += `: ${comment}\n\n`;
      },
      onError({ type }) {
        if (type === "max-buffer-size-exceeded") throw tooLarge();
      },
    });
  }

  /** Returns what the client gets for this chunk. */
  push(chunk: Buffer): Buffer {
    if (!this.#parser) {
      this.#bytes += chunk.length;
      if (this.#bytes > LIMITS.model_reply_bytes) throw tooLarge();
      this.#chunks.push(chunk);
      return chunk;
    }
    this.#parser.feed(this.#decoder.decode(chunk, { stream: true }));
    if (!this.#isUnwanted) return chunk;
    const wanted = Buffer.from(this.#wanted);
    this.#wanted = "";
    return wanted;
  }

  /** The reply has come whole. Returns what the client has yet to get. */
  end(): Buffer {
    if (!this.#parser) this.#observe(Buffer.concat(this.#chunks.splice(0)).toString());
    // Some servers leave out the empty line after their last event.
    const rest = this.#parser && this.push(Buffer.from("\n\n"));
    return rest && this.#isUnwanted ? rest : Buffer.alloc(0);
  }

  /** Gemini's stream without SSE is an array of events. */
  #observe(json: string): JsonObject[] {
    const events = objectsIn(parseIfJson(json));
    for (const event of events) this.#dialect.observe(this.report, event);
    return events;
  }
}

const tooLarge = (): Error => new Error(`it is larger than the limit of ${LIMITS.model_reply_bytes} bytes`);
