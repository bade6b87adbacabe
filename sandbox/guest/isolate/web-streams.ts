import { TransformStream, type TransformStreamDefaultController } from "web-streams-polyfill";

export * from "web-streams-polyfill";

function enqueueUnlessEmpty<Chunk extends { length: number }>(
  controller: TransformStreamDefaultController<Chunk>,
  chunk: Chunk,
): void {
  if (chunk.length > 0) controller.enqueue(chunk);
}

export class TextEncoderStream extends TransformStream<unknown, Uint8Array> {
  readonly encoding = "utf-8";

  constructor() {
    const encoder = new TextEncoder();
    // The first half of a surrogate pair waits for the next chunk.
    let held = "";
    super({
      transform(chunk, controller) {
        const text = `${held}${chunk}`;
        held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
        enqueueUnlessEmpty(controller, encoder.encode(held ? text.slice(0, -1) : text));
      },
      flush: (controller) => enqueueUnlessEmpty(controller, encoder.encode(held)),
    });
  }
}

export class TextDecoderStream extends TransformStream<Uint8Array, string> {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;

  constructor(label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const decoder = new TextDecoder(label, options);
    super({
      transform: (chunk, controller) =>
        enqueueUnlessEmpty(controller, decoder.decode(chunk, { stream: true })),
      flush: (controller) => enqueueUnlessEmpty(controller, decoder.decode()),
    });
    this.encoding = decoder.encoding;
    this.fatal = decoder.fatal;
    this.ignoreBOM = decoder.ignoreBOM;
  }
}
