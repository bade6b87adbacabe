// The libraries for these classes need Node. Here a blob is only bytes in memory.
import { bytesIn, joinBytes } from "../bytes.ts";

const CHUNK_BYTES = 65_536;

export class Blob {
  readonly #bytes: Uint8Array<ArrayBuffer>;
  readonly #type: string;

  constructor(parts: Iterable<unknown> = [], options?: { type?: unknown } | null) {
    if (typeof parts !== "object") throw new TypeError("A blob's parts must be a list");
    const bytesOf = (part: unknown): Uint8Array =>
      part instanceof Blob ? part.#bytes : (bytesIn(part) ?? new TextEncoder().encode(`${part}`));
    const { type = "" } = options ?? {};
    this.#bytes = joinBytes([...parts].map(bytesOf));
    this.#type = /^[ -~]*$/.test(`${type}`) ? `${type}`.toLowerCase() : "";
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  get [Symbol.toStringTag](): string {
    return "Blob";
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this.#bytes.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.#bytes);
  }

  stream(): ReadableStream<Uint8Array> {
    let rest = this.#bytes;
    return new ReadableStream({
      type: "bytes",
      pull(controller) {
        if (rest.length > 0) controller.enqueue(rest.slice(0, CHUNK_BYTES));
        else {
          controller.close();
          (controller.byobRequest as ReadableStreamBYOBRequest | null)?.respond(0);
        }
        rest = rest.subarray(CHUNK_BYTES);
      },
    });
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(
    parts: Iterable<unknown>,
    name: unknown,
    options?: { type?: unknown; lastModified?: unknown } | null,
  ) {
    if (name === undefined) throw new TypeError("A file needs its parts and a name");
    super(parts, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = Number(options?.lastModified ?? Date.now()) || 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }

  override get [Symbol.toStringTag](): string {
    return "File";
  }
}
