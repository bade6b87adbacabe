// As much of Node's globals as undici's classes use. No tool sees these.
import { fromBase64, joinBytes, toLatin1 } from "../../bytes.ts";

const Bytes = Uint8Array as new (source: ArrayBufferLike | ArrayLike<number> | number) => Uint8Array;

export class Buffer extends Bytes {
  static from(value: string | Uint8Array, encoding?: string): Buffer {
    if (typeof value !== "string") return new Buffer(value);
    return new Buffer((encoding === "base64" ? fromBase64(value) : new TextEncoder().encode(value)).buffer);
  }

  static allocUnsafe = (length: number): Buffer => new Buffer(length);
  static byteLength = (text: string): number => new TextEncoder().encode(text).length;
  static concat = (parts: Uint8Array[]): Buffer => new Buffer(joinBytes(parts).buffer);
  static isBuffer = (value: unknown): boolean => value instanceof Buffer;

  equals(other: Uint8Array): boolean {
    return this.length === other.length && this.every((byte, index) => byte === other[index]);
  }

  override indexOf(wanted: number | Uint8Array, from = 0): number {
    if (typeof wanted === "number") return super.indexOf(wanted, from);
    const first = wanted[0] ?? 0;
    for (let at = super.indexOf(first, from); at >= 0; at = super.indexOf(first, at + 1)) {
      if (wanted.every((byte, index) => byte === this[at + index])) return at;
    }
    return -1;
  }

  override toString(encoding = "utf8"): string {
    return encoding === "utf8" ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(this) : toLatin1(this);
  }
}

export const process = { versions: { node: "24.0" }, emitWarning(): void {} };

export class MessagePort {}

/** undici uses it to close connections that nobody reads, and an isolate has none. */
class IdleRegistry {
  register(): void {}
  unregister(): void {}
}

export { IdleRegistry as FinalizationRegistry };
