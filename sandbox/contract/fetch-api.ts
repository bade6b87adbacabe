/**
 * The web's `fetch`, carried out by the daemon. Errors carry a `code`, which is `not_granted` for a refusal.
 */
export type Fetch = {
  (request: Request, init?: FetchInit): Promise<Response>;
  (url: string | URL, init?: FetchInit): Promise<FetchResponse>;
};

export interface FetchInit {
  /** Anything but GET and HEAD needs `effect: external`. */
  method?: string;
  /** The daemon fills in `{{secret:NAME}}` in a value. That needs `grants.secrets`. */
  headers?: Record<string, string> | Iterable<readonly [name: string, value: string]>;
  body?:
    | string
    | ArrayBuffer
    | ArrayBufferView
    | URLSearchParams
    | FormData
    | Blob
    | ReadableStream<Uint8Array>
    | null;
  redirect?: "follow" | "manual" | "error";
  signal?: AbortSignal | null;
}

/** The body has arrived whole and decompressed, and may be read more than once. */
export interface FetchResponse {
  readonly ok: boolean;
  readonly status: number;
  readonly statusText: string;
  /** The final URL, after any redirects. */
  readonly url: string;
  readonly redirected: boolean;
  readonly headers: FetchHeaders;
  text(): Promise<string>;
  json<Value = unknown>(): Promise<Value>;
  bytes(): Promise<Uint8Array>;
  arrayBuffer(): Promise<ArrayBuffer>;
  blob(): Promise<Blob>;
  formData(): Promise<FormData>;
  clone(): FetchResponse;
  /** Unlike the methods, it can be read only once. */
  readonly body: ReadableStream<Uint8Array> | null;
}

export interface FetchHeaders extends Iterable<[name: string, value: string]> {
  get(name: string): string | null;
  has(name: string): boolean;
  getSetCookie(): string[];
  keys(): IterableIterator<string>;
  values(): IterableIterator<string>;
  entries(): IterableIterator<[name: string, value: string]>;
  forEach(visit: (value: string, name: string) => void): void;
}
