// Runs the filter of each CPU in an interpreter, since a machine can run only its own.
import { constants } from "node:os";
import { describe, expect, test } from "vitest";
import { filterFor } from "../../../sandbox/process/bubblewrap/seccomp.ts";
import {
  CALLS_JUDGED_BY_ARGUMENTS,
  FORBIDDEN_CALLS,
  MISSING_CALLS,
  numbersOn,
} from "../../support/system-calls.ts";

/** From linux/audit.h. */
const ARCH = { x64: 0xc000003e, arm64: 0xc00000b7, i386: 0x40000003, arm: 0x40000028 };
const ACTIONS = new Map([
  [0x7fff0000, "allowed"],
  [0x80000000, "killed"],
  ...["EPERM", "ENOSYS", "EAFNOSUPPORT", "EPROTONOSUPPORT"].map((name) => [
    0x50000 + constants.errno[name],
    name,
  ]),
]);

/** What the kernel would do with a call. It throws on an unknown instruction, or a jump past the end. */
function verdict(filter, arch, call, args = []) {
  const data = Buffer.alloc(64);
  data.writeUInt32LE(call, 0);
  data.writeUInt32LE(arch, 4);
  for (const [index, value] of args.entries()) data.writeBigUInt64LE(BigInt(value), 16 + 8 * index);
  let value = 0;
  for (let at = 0; ; at += 8) {
    const [code, operand] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    const skip = (isTrue) => 8 * filter[at + (isTrue ? 2 : 3)];
    if (code === 0x06) return ACTIONS.get(operand);
    if (code === 0x20) value = data.readUInt32LE(operand);
    else if (code === 0x54) value = (value & operand) >>> 0;
    else if (code === 0x15) at += skip(value === operand);
    else if (code === 0x35) at += skip(value >= operand);
    else throw new Error(`unknown instruction ${code}`);
  }
}

describe.each(["x64", "arm64"])("the filter for %s", (cpu) => {
  const filter = filterFor(cpu);
  const run = (call, ...args) => verdict(filter, ARCH[cpu], call, args);
  const { ioctl, socket, socketpair } = numbersOn(cpu, CALLS_JUDGED_BY_ARGUMENTS);

  test("refuses the listed calls, and no other", () => {
    const expected = Array(1024).fill("allowed");
    for (const call of Object.values(numbersOn(cpu, FORBIDDEN_CALLS))) expected[call] = "EPERM";
    for (const call of Object.values(numbersOn(cpu, MISSING_CALLS))) expected[call] = "ENOSYS";
    expect(expected.map((_, call) => run(call, 1, 1))).toEqual(expected);
  });

  test("lets no call of another ABI through", () => {
    for (let call = 0; call < 1024; call++) {
      for (const other of Object.keys(ARCH).filter((name) => name !== cpu))
        expect(verdict(filter, ARCH[other], call)).toBe("killed");
      expect(run(0x40000000 + call)).toBe("ENOSYS");
    }
  });

  test("refuses typing into a terminal, whatever the high bits of the request", () => {
    const [TCGETS, TIOCSTI, TIOCLINUX] = [0x5401, 0x5412, 0x541c];
    expect(run(ioctl, 0, TCGETS)).toBe("allowed");
    for (const request of [TIOCSTI, TIOCLINUX, 2 ** 32 + TIOCSTI])
      expect(run(ioctl, 0, request)).toBe("EPERM");
  });

  const SOCK_CLOEXEC = 0x80000;
  test.each([
    ["unix", [1, 1 | SOCK_CLOEXEC, 0], "allowed"],
    ["TCP", [2, 1, 6], "allowed"],
    ["UDP over IPv6", [10, 2, 0], "allowed"],
    ["netlink for routes", [16, 3, 0], "allowed"],
    ["netlink for the firewall", [16, 3, 12], "EPROTONOSUPPORT"],
    ["SCTP", [2, 1, 132], "EPROTONOSUPPORT"],
    ["packet", [17, 3, 0], "EAFNOSUPPORT"],
    ["packet, asked for as IPv4", [2, 10 | SOCK_CLOEXEC, 0], "EAFNOSUPPORT"],
    ["vsock", [40, 1, 0], "EAFNOSUPPORT"],
  ])("judges a socket: %s", (_, args, expected) => {
    expect([run(socket, ...args), run(socketpair, ...args)]).toEqual([expected, expected]);
  });
});
