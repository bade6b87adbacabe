// The few instructions of classic BPF that a seccomp filter needs. The codes are from linux/bpf_common.h.

/** The fields of `struct sock_filter`. A jump says how many instructions it skips. */
export type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

const LOAD_WORD = 0x20;
const AND = 0x54;
const JUMP_IF_EQUAL = 0x15;
const JUMP_IF_AT_LEAST = 0x35;
const RETURN = 0x06;
const INSTRUCTION_BYTES = 8;

/** Loads the 32 bits at this offset of `struct seccomp_data`, for the comparisons that follow. */
export const load = (offset: number): Instruction[] => [[LOAD_WORD, 0, 0, offset]];

export const keepBits = (mask: number): Instruction[] => [[AND, 0, 0, mask]];

export const answer = (action: number): Instruction[] => [[RETURN, 0, 0, action]];

/** Runs `block` if the loaded value is one of `values`, and otherwise skips it. */
export const ifOneOf = (values: number[], block: Instruction[]): Instruction[] => [
  ...values.map((value, index): Instruction => {
    const later = values.length - 1 - index;
    return [JUMP_IF_EQUAL, later, later === 0 ? block.length : 0, value];
  }),
  ...block,
];

export const unlessEqual = (value: number, block: Instruction[]): Instruction[] => [
  [JUMP_IF_EQUAL, block.length, 0, value],
  ...block,
];

export const ifAtLeast = (value: number, block: Instruction[]): Instruction[] => [
  [JUMP_IF_AT_LEAST, 0, block.length, value],
  ...block,
];

/** The bytes for a little-endian CPU. It throws if a jump is too long for its field. */
export function assemble(program: Instruction[]): Buffer {
  const bytes = Buffer.alloc(program.length * INSTRUCTION_BYTES);
  for (const [index, [code, skipIfTrue, skipIfFalse, operand]] of program.entries()) {
    const at = index * INSTRUCTION_BYTES;
    bytes.writeUInt16LE(code, at);
    bytes.writeUInt8(skipIfTrue, at + 2);
    bytes.writeUInt8(skipIfFalse, at + 3);
    bytes.writeUInt32LE(operand, at + 4);
  }
  return bytes;
}
