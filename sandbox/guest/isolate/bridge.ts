export type WebLibrary = "text" | "url" | "clone" | "encodings";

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
}

/** All that a host can ask of its isolate. */
export interface IsolateEntryPoints {
  /** Never resolves. It rejects when another entry point throws. */
  load(evaluateBundle: () => Promise<void>): Promise<never>;
  deliver(batch: string): void;
  fireTimer(id: number): void;
}
