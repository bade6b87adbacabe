// The entry point of a process that does one session's calls of `crypto.subtle`. It keeps nothing between calls.
import { createPrivateKey, createPublicKey, createSecretKey, KeyObject, subtle } from "node:crypto";
import { isCryptoKey } from "node:util/types";
import {
  CRYPTO_METHODS,
  type CryptoCall,
  decodeMessage,
  encodeFailure,
  encodeMessage,
  type KeyData,
} from "../../guest/crypto-message.ts";
import { assertWithinLimits } from "./call-limits.ts";

const FORMATS = {
  public: { format: "der", type: "spki" },
  private: { format: "der", type: "pkcs8" },
} as const;

function dataOf(value: unknown): KeyData | undefined {
  if (!isCryptoKey(value)) return undefined;
  const { type, algorithm, extractable, usages } = value;
  const key = KeyObject.from(value);
  const material = type === "secret" ? key.export() : key.export(FORMATS[type]);
  return { type, algorithm, extractable, usages, material };
}

function keyObjectOf({ type, material }: KeyData): KeyObject {
  const key = Buffer.from(material);
  if (type === "secret") return createSecretKey(key);
  return type === "public"
    ? createPublicKey({ key, ...FORMATS.public })
    : createPrivateKey({ key, ...FORMATS.private });
}

const keyOf = (data: KeyData): unknown =>
  keyObjectOf(data).toCryptoKey(data.algorithm as never, data.extractable, data.usages as never);

async function answer(message: string): Promise<string> {
  try {
    const call = decodeMessage<CryptoCall>(message, keyOf);
    if (!CRYPTO_METHODS.includes(call.method)) throw new TypeError("crypto.subtle has no such method");
    assertWithinLimits(call);
    return encodeMessage({ value: await Reflect.apply(subtle[call.method], subtle, call.args) }, dataOf);
  } catch (error) {
    const { name, message } = error as Error;
    return encodeFailure(name, message);
  }
}

process.on("message", async (message: string) => process.send?.(await answer(message), () => {}));
// An orderly exit would wait for the call that is under way.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
// As its host does, it outlasts a service manager's SIGTERM, so that running jobs can finish.
process.on("SIGTERM", () => {});
