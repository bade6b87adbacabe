// A call of `crypto.subtle`, or its answer, as one string: a line of JSON, then the bytes that the JSON points to.
import { bytesIn, fromLatin1, toLatin1 } from "./bytes.ts";

export const CRYPTO_METHODS = [
  "decrypt",
  "deriveBits",
  "deriveKey",
  "digest",
  "encrypt",
  "exportKey",
  "generateKey",
  "importKey",
  "sign",
  "unwrapKey",
  "verify",
  "wrapKey",
] as const;

export interface CryptoCall {
  method: (typeof CRYPTO_METHODS)[number];
  args: unknown[];
}

export interface CryptoAnswer {
  value?: unknown;
  error?: { name: string; message: string };
}

/** The whole of a key. It is kept in its isolate and sent with each call, so keys count as the tool's memory. */
export interface KeyData {
  type: "secret" | "public" | "private";
  algorithm: object;
  extractable: boolean;
  usages: string[];
  material: Uint8Array;
}

type Range = [start: number, end: number];

/** `dataOf` gives undefined for a value that is no key. */
export function encodeMessage(
  message: CryptoCall | CryptoAnswer,
  dataOf: (value: unknown) => KeyData | undefined,
): string {
  let tail = "";
  const json = JSON.stringify(message, function (this: Record<string, unknown>, name, converted: unknown) {
    // `converted` has been through `toJSON`, which would make a list of numbers of a Buffer.
    const value = this[name];
    const bytes = bytesIn(value);
    if (!bytes) {
      const $key = dataOf(value);
      return $key ? { $key } : converted;
    }
    const range: Range = [tail.length, tail.length + bytes.length];
    tail += toLatin1(bytes);
    return value instanceof ArrayBuffer ? { $buffer: range } : { $view: range };
  });
  return `${json}\n${tail}`;
}

export function decodeMessage<Message>(text: string, keyOf: (data: KeyData) => unknown): Message {
  const jsonEnd = text.indexOf("\n");
  let unread = text.length;
  const bytesAt = ([start, end]: Range): Uint8Array => {
    const part = text.slice(jsonEnd + 1 + start, jsonEnd + 1 + end);
    unread -= part.length;
    if (unread < 0) throw new TypeError("The message names more bytes than it has");
    return fromLatin1(part);
  };
  return JSON.parse(text.slice(0, jsonEnd), (_, value) => {
    if (value?.$buffer) return bytesAt(value.$buffer).buffer;
    if (value?.$view) return bytesAt(value.$view);
    return value?.$key ? keyOf(value.$key) : value;
  });
}

export const encodeFailure = (name: string, message: string): string =>
  encodeMessage({ error: { name, message } }, () => undefined);
