// As much of Node's modules as undici's classes use, all in one. What only undici's client uses is missing.

/** Fields of web-streams-polyfill's streams. */
interface StreamState {
  _disturbed?: boolean;
  _state?: string;
}

export function assert(holds: unknown, message = "Assertion failed"): void {
  if (!holds) throw new Error(message);
}

export const isDisturbed = (stream: StreamState): boolean => stream._disturbed === true;
export const isErrored = (stream: StreamState): boolean => stream._state === "errored";
export class Transform {}

export const randomInt = (below: number): number => Math.floor(Math.random() * below);
export const getMaxListeners = (): number => 0;
export const inspect = { custom: Symbol.for("nodejs.util.inspect.custom") };

export const isUint8Array = (value: unknown): boolean => value instanceof Uint8Array;
export const types = {
  isAnyArrayBuffer: (value: unknown) => value instanceof ArrayBuffer || value instanceof SharedArrayBuffer,
  isArrayBuffer: (value: unknown) => value instanceof ArrayBuffer,
  isSharedArrayBuffer: (value: unknown) => value instanceof SharedArrayBuffer,
  isArrayBufferView: ArrayBuffer.isView,
  isDataView: (value: unknown) => value instanceof DataView,
  isTypedArray: (value: unknown) => ArrayBuffer.isView(value) && !(value instanceof DataView),
  isProxy: () => false,
};
