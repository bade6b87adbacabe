// P5: the work that `crypto.subtle` does for an isolate has limits, and is no other session's loss.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { SANDBOX_LIMITS } from "../../../sandbox/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { isAlive } from "../../support/system.ts";

shareDaemons();

const code = `const { subtle } = crypto;
  const publicExponent = new Uint8Array([1, 0, 1]);
  const work = {
    digest: async (bytes) => (await subtle.digest("SHA-256", new Uint8Array(bytes))).byteLength,
    async pbkdf2(iterations, bits) {
      const key = await subtle.importKey("raw", new Uint8Array(1), "PBKDF2", false, ["deriveBits"]);
      return (await subtle.deriveBits({ name: "PBKDF2", hash: "SHA-512", salt: new Uint8Array(1), iterations }, key, bits)).byteLength;
    },
    // Node refuses this usage before it does any work.
    rsa: (modulusLength) => subtle.generateKey({ name: "RSA-PSS", hash: "SHA-256", modulusLength, publicExponent }, true, ["encrypt"]),
    hmac: (length) => subtle.generateKey({ name: "HMAC", hash: "SHA-256", length }, true, ["sign"]),
    argon: () => subtle.importKey("raw-secret", new Uint8Array(8), "Argon2id", false, ["deriveBits"]),
    async endless() {
      for (;;) await work.pbkdf2(${SANDBOX_LIMITS.pbkdf2_iterations}, 640);
    },
    async hoard() {
      for (const keys = []; ; ) keys.push(await subtle.importKey("raw", new Uint8Array(1 << 20), "HKDF", false, ["deriveBits"]));
    },
  };
  export const execute = ({ name, args }) => work[name](...args).catch((error) => {
    if (name === "hoard") throw error;
    return error.name;
  });`;

const start = () =>
  startDaemon({
    config: { max_hosts: 1 },
    tools: { subtle: { code }, small: { code, limits: { memory_mb: 8 } } },
  });
const caller =
  (agent, tool = "subtle", options = {}) =>
  (name, ...args) =>
    agent.submit(tool, { name, args }, options);

async function cryptoProcesses(daemon) {
  const [{ pid }] = (await daemon.call("status")).hosts;
  const rows = execFileSync("ps", ["-A", "-o", "pid=", "-o", "ppid="], { encoding: "utf8" })
    .trim()
    .split("\n");
  return rows
    .map((row) => row.trim().split(/\s+/).map(Number))
    .flatMap(([id, parent]) => (parent === pid ? id : []));
}

test("a session's endless work delays no other on its host, and ends with its job", async () => {
  const daemon = await start();
  const [greedy, other] = await Promise.all([daemon.agent(), daemon.agent()]);
  const job = await caller(greedy, "subtle", { wait_ms: 0 })("endless");
  const working = await until(async () => (await cryptoProcesses(daemon))[0]);
  expect((await caller(other)("digest", 1)).output).toBe(32);
  expect(await cryptoProcesses(daemon)).toHaveLength(2);
  await greedy.call("job.cancel", { id: job.id });
  // Another tool of the session waits its turn, and then needs a new process.
  expect((await caller(greedy, "small")("digest", 1)).output).toBe(32);
  expect(isAlive(working)).toBe(false);

  expect((await caller(greedy, "small")("hoard")).error.code).toBe("memory_limit");
  expect((await caller(other)("digest", 1)).output).toBe(32);
  const rest = await cryptoProcesses(daemon);
  await daemon.crashAndRestart();
  await until(() => !rest.some(isAlive));
});

test("a call of crypto.subtle that is too large or too long is refused at once", async () => {
  const call = caller(await (await start()).agent());
  const { crypto_call_bytes, pbkdf2_iterations, rsa_bits } = SANDBOX_LIMITS;
  const REFUSED = "QuotaExceededError";
  const cases = [
    [32, "digest", crypto_call_bytes],
    [REFUSED, "digest", crypto_call_bytes + 1],
    [REFUSED, "hmac", crypto_call_bytes * 8 + 8],
    [REFUSED, "pbkdf2", 1, -8],
    // Node refuses a length that is no whole number of bytes.
    ["OperationError", "pbkdf2", pbkdf2_iterations, 7],
    [REFUSED, "pbkdf2", pbkdf2_iterations + 1, 7],
    [REFUSED, "pbkdf2", [`${pbkdf2_iterations + 1}`], 7],
    [REFUSED, "pbkdf2", pbkdf2_iterations, 641],
    ["SyntaxError", "rsa", rsa_bits],
    [REFUSED, "rsa", rsa_bits + 8],
    ["NotSupportedError", "argon"],
  ];
  for (const [expected, ...args] of cases)
    expect.soft((await call(...args)).output, `${args}`).toBe(expected);
});
