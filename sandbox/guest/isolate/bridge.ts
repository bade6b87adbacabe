/** The globals of each library that an isolate loads at first use. The build makes `dist/isolate-NAME.js` of each. */
// biome-ignore format: one library to an entry
export const WEB_LIBRARIES = {
  text: ["TextEncoder", "TextDecoder"],
  url: ["URL", "URLSearchParams"],
  clone: ["structuredClone", "DOMException"],
  encodings: ["__toolwardEncodings"],
  blob: ["Blob", "File"],
  http: ["Headers", "Request", "Response", "FormData"],
  crypto: ["CryptoKey", "SubtleCrypto"],
  streams: [
    "ReadableStream", "ReadableStreamDefaultReader", "ReadableStreamDefaultController", "ReadableStreamBYOBReader",
    "ReadableStreamBYOBRequest", "ReadableByteStreamController", "WritableStream", "WritableStreamDefaultWriter",
    "WritableStreamDefaultController", "TransformStream", "TransformStreamDefaultController", "TextEncoderStream",
    "TextDecoderStream", "ByteLengthQueuingStrategy", "CountQueuingStrategy",
  ],
};

export type WebLibrary = keyof typeof WEB_LIBRARIES;

/** All that an isolate can ask of its host. Only strings and numbers pass, either way. */
export interface Bridge {
  /** Sends a batch of reports without waiting for the host. */
  post(batch: string): void;
  postAndWait(batch: string): void;
  startTimer(id: number, delay_ms: number): void;
  stopTimer(id: number): void;
  librarySource(name: WebLibrary): string;
  /** `atob` and `btoa` give undefined where the web's functions would throw. */
  atob(base64: string): string | undefined;
  btoa(binary: string): string | undefined;
  /** Random bytes as a string, with one character for each byte. */
  randomBytes(count: number): string;
  randomUUID(): string;
  /** Starts a call of `crypto.subtle`, which `answerCrypto` answers. One may be open at a time. */
  callCrypto(message: string): void;
}

/** All that a host can ask of its isolate. */
export interface IsolateEntryPoints {
  /** Never resolves. It rejects when another entry point throws. */
  load(evaluateBundle: (installFetch: () => void) => Promise<void>): Promise<never>;
  deliver(batch: string): void;
  fireTimer(id: number): void;
  answerCrypto(message: string): void;
}
