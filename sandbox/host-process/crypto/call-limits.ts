// Refuses at once the calls of `crypto.subtle` that would take minutes or gigabytes.
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { CryptoCall } from "../../guest/crypto-message.ts";

/** Those of the standard. Node has experimental ones too, such as Argon2, whose memory the caller would choose. */
const ALGORITHMS =
  /^(RSASSA-PKCS1-v1_5|RSA-(PSS|OAEP)|ECDSA|ECDH|Ed25519|X25519|AES-(CTR|CBC|GCM|KW)|HMAC|HKDF|PBKDF2|SHA-(1|256|384|512))$/i;

/** Which of a method's arguments are algorithms, where that is not only the first. */
const ALGORITHM_PLACES: Partial<Record<CryptoCall["method"], number[]>> = {
  deriveKey: [0, 2],
  exportKey: [],
  importKey: [2],
  unwrapKey: [3, 4],
  wrapKey: [3],
};

/** PBKDF2 goes through its iterations once for each block of its result. A block has at least these bits. */
const BLOCK_BITS = 160;

function assertAtMost(value: unknown, limit: number, what: string): void {
  // Node wraps some negative numbers round to large ones.
  if (Number(value) < 0 || Number(value) > limit)
    throw new DOMException(`${what} must be from 0 to ${limit}, and is ${value}`, "QuotaExceededError");
}

export function assertWithinLimits({ method, args }: CryptoCall): void {
  const { crypto_call_bytes, pbkdf2_iterations, rsa_bits } = SANDBOX_LIMITS;
  const algorithms: Record<string, unknown>[] = (ALGORITHM_PLACES[method] ?? [0]).map((place) =>
    typeof args[place] === "object" ? { ...args[place] } : { name: args[place] },
  );
  const bits = method === "deriveBits" ? args[2] : algorithms.at(-1)?.length;
  assertAtMost(bits, crypto_call_bytes * 8, "The length in bits");
  for (const { name, modulusLength, iterations } of algorithms) {
    if (name !== undefined && !ALGORITHMS.test(String(name)))
      throw new DOMException(`An isolate does not have the algorithm ${name}`, "NotSupportedError");
    if (method === "generateKey") assertAtMost(modulusLength, rsa_bits, "modulusLength");
    const blocks = Math.ceil(Number(bits) / BLOCK_BITS) || 1;
    const what = `The number of iterations${blocks > 4 ? ` for ${bits} bits` : ""}`;
    assertAtMost(iterations, Math.floor(pbkdf2_iterations * Math.min(1, 4 / blocks)), what);
  }
}
