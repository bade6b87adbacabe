// `crypto.subtle` for isolates. Node's own checks each call and does the work: see sandbox/host-process/crypto.
import {
  CRYPTO_METHODS,
  type CryptoAnswer,
  type CryptoCall,
  decodeMessage,
  encodeMessage,
  type KeyData,
} from "../crypto-message.ts";
import { Slots } from "../slots.ts";

const keys = new WeakMap<object, KeyData>();

function dataOf(key: CryptoKey): KeyData {
  const data = keys.get(key);
  if (!data) throw new TypeError("Illegal invocation");
  return data;
}

export class CryptoKey {
  constructor() {
    throw new TypeError("Illegal constructor");
  }

  get type(): string {
    return dataOf(this).type;
  }

  get algorithm(): object {
    return dataOf(this).algorithm;
  }

  get extractable(): boolean {
    return dataOf(this).extractable;
  }

  get usages(): string[] {
    return [...dataOf(this).usages];
  }

  get [Symbol.toStringTag](): string {
    return "CryptoKey";
  }
}

export class SubtleCrypto {
  get [Symbol.toStringTag](): string {
    return "SubtleCrypto";
  }
}

function keyOf(data: KeyData): CryptoKey {
  const key: CryptoKey = Object.create(CryptoKey.prototype);
  keys.set(key, data);
  return key;
}

/** `send` takes one message at a time. */
export function subtleOver(send: (call: string) => Promise<string>): SubtleCrypto {
  const turn = new Slots(1);
  async function call(method: CryptoCall["method"], args: unknown[]): Promise<unknown> {
    // Both are made before the wait: the caller may reuse its buffers, and the stack must point at its line.
    const message = encodeMessage({ method, args }, (value) => keys.get(value as object));
    const { stack } = new Error();
    const { value, error } = decodeMessage<CryptoAnswer>(await turn.run(() => send(message)), keyOf);
    if (!error) return value;
    const thrown =
      error.name === "TypeError" ? new TypeError(error.message) : new DOMException(error.message, error.name);
    throw Object.defineProperty(thrown, "stack", { value: stack?.replace(/.*/, () => `${thrown}`) });
  }
  for (const method of CRYPTO_METHODS)
    Reflect.set(SubtleCrypto.prototype, method, (...args: unknown[]) => call(method, args));
  return new SubtleCrypto();
}
