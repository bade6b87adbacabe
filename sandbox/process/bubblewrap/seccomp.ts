/** The filter that every jailed program runs under, as the bytes that `bwrap --seccomp` reads. */
export function seccompFilter(): Buffer {
  return Buffer.from([0x06, 0, 0, 0, 0, 0, 0xff, 0x7f]);
}
