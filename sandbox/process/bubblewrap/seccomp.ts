// The system calls that jailed programs may not make. docs/reference/jail-limits.md gives the reasons.
import { constants, endianness } from "node:os";
import {
  answer,
  assemble,
  type Instruction,
  ifAtLeast,
  ifOneOf,
  keepBits,
  load,
  unlessEqual,
} from "./bpf.ts";

/** A call's number on each CPU that has it, from the kernel's asm/unistd_64.h and asm-generic/unistd.h. */
interface CallNumbers {
  x64: number;
  arm64?: number;
}
type Cpu = keyof CallNumbers;

const FORBIDDEN = {
  add_key: { x64: 248, arm64: 217 },
  request_key: { x64: 249, arm64: 218 },
  keyctl: { x64: 250, arm64: 219 },
  bpf: { x64: 321, arm64: 280 },
  perf_event_open: { x64: 298, arm64: 241 },
  userfaultfd: { x64: 323, arm64: 282 },
  init_module: { x64: 175, arm64: 105 },
  finit_module: { x64: 313, arm64: 273 },
  delete_module: { x64: 176, arm64: 106 },
  kexec_load: { x64: 246, arm64: 104 },
  kexec_file_load: { x64: 320, arm64: 294 },
  mount: { x64: 165, arm64: 40 },
  umount2: { x64: 166, arm64: 39 },
  pivot_root: { x64: 155, arm64: 41 },
  open_tree: { x64: 428, arm64: 428 },
  move_mount: { x64: 429, arm64: 429 },
  fsopen: { x64: 430, arm64: 430 },
  fsconfig: { x64: 431, arm64: 431 },
  fsmount: { x64: 432, arm64: 432 },
  fspick: { x64: 433, arm64: 433 },
  mount_setattr: { x64: 442, arm64: 442 },
  open_tree_attr: { x64: 467, arm64: 467 },
  open_by_handle_at: { x64: 304, arm64: 265 },
  syslog: { x64: 103, arm64: 116 },
  acct: { x64: 163, arm64: 89 },
  quotactl: { x64: 179, arm64: 60 },
  quotactl_fd: { x64: 443, arm64: 443 },
  swapon: { x64: 167, arm64: 224 },
  swapoff: { x64: 168, arm64: 225 },
  reboot: { x64: 169, arm64: 142 },
  iopl: { x64: 172 },
  ioperm: { x64: 173 },
  modify_ldt: { x64: 154 },
};

/** These seem to be missing from the kernel, so that programs fall back to ordinary calls. */
const MISSING = {
  io_uring_setup: { x64: 425, arm64: 425 },
  io_uring_enter: { x64: 426, arm64: 426 },
  io_uring_register: { x64: 427, arm64: 427 },
};

const IOCTL = { ioctl: { x64: 16, arm64: 29 } };
const NEW_SOCKET = { socket: { x64: 41, arm64: 198 }, socketpair: { x64: 53, arm64: 199 } };

/** From linux/audit.h. */
const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 };
/** The x32 ABI has the same architecture as x64, and sets this bit in a call's number. */
const X32_BIT = 0x40000000;

/** Requests that type into a terminal, and so could give commands to whatever reads it. */
const TYPING_REQUESTS = { TIOCSTI: 0x5412, TIOCLINUX: 0x541c };
const FAMILY = { UNIX: 1, INET: 2, INET6: 10, NETLINK: 16 };
const INET_PROTOCOLS = { DEFAULT: 0, ICMP: 1, TCP: 6, UDP: 17, ICMPV6: 58 };
/** With these, programs list network interfaces, open sockets and devices. */
const NETLINK_PROTOCOLS = { ROUTE: 0, SOCK_DIAG: 4, KOBJECT_UEVENT: 15 };
/** The kernel turns an AF_INET socket of this type into an AF_PACKET one. */
const SOCK_PACKET = 10;
const SOCK_TYPE_MASK = 0xf;

const { EPERM, ENOSYS, EAFNOSUPPORT, EPROTONOSUPPORT } = constants.errno;
const ALLOW = answer(0x7fff0000);
const KILL_PROCESS = answer(0x80000000);
const failWith = (errno: number): Instruction[] => answer(0x00050000 | errno);

const LOAD_CALL = load(0);
const LOAD_ARCH = load(4);
/** Only the low 32 bits: the kernel ignores the others in these arguments, so they must not hide a match. */
const loadArgument = (index: number): Instruction[] => load(16 + 8 * index);

const IOCTL_RULE = [
  ...loadArgument(1),
  ...ifOneOf(Object.values(TYPING_REQUESTS), failWith(EPERM)),
  ...ALLOW,
];

const allowProtocols = (protocols: Record<string, number>): Instruction[] => [
  ...loadArgument(2),
  ...ifOneOf(Object.values(protocols), ALLOW),
  ...failWith(EPROTONOSUPPORT),
];

const SOCKET_RULE = [
  ...loadArgument(1),
  ...keepBits(SOCK_TYPE_MASK),
  ...ifOneOf([SOCK_PACKET], failWith(EAFNOSUPPORT)),
  ...loadArgument(0),
  ...ifOneOf([FAMILY.UNIX], ALLOW),
  ...ifOneOf([FAMILY.INET, FAMILY.INET6], allowProtocols(INET_PROTOCOLS)),
  ...ifOneOf([FAMILY.NETLINK], allowProtocols(NETLINK_PROTOCOLS)),
  ...failWith(EAFNOSUPPORT),
];

/** The filter for a CPU, as `process.arch` names it. For one whose numbers are not known, it allows every call. */
export function filterFor(cpu: string): Buffer {
  if (cpu === "x64" || cpu === "arm64") return assemble(programFor(cpu));
  const allowAll = assemble(ALLOW);
  if (endianness() === "LE") return allowAll;
  allowAll.subarray(0, 2).swap16();
  allowAll.subarray(4).swap32();
  return allowAll;
}

function programFor(cpu: Cpu): Instruction[] {
  const numbersOf = (calls: Record<string, CallNumbers>): number[] =>
    Object.values(calls).flatMap((numbers) => numbers[cpu] ?? []);
  return [
    // Another ABI, such as the 32-bit one, numbers its calls differently, and would get past the lists. Such a
    // program is killed, since with an error for every call it could not even exit.
    ...LOAD_ARCH,
    ...unlessEqual(AUDIT_ARCH[cpu], KILL_PROCESS),
    ...LOAD_CALL,
    ...ifAtLeast(X32_BIT, failWith(ENOSYS)),
    ...ifOneOf(numbersOf(IOCTL), IOCTL_RULE),
    ...ifOneOf(numbersOf(NEW_SOCKET), SOCKET_RULE),
    ...ifOneOf(numbersOf(FORBIDDEN), failWith(EPERM)),
    ...ifOneOf(numbersOf(MISSING), failWith(ENOSYS)),
    ...ALLOW,
  ];
}

let filter: Buffer | undefined;

/** The filter that every jailed program runs under, as the bytes that `bwrap --seccomp` reads. */
export function seccompFilter(): Buffer {
  filter ??= filterFor(process.arch);
  return filter;
}
