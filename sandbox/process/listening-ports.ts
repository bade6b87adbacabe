// Tells from /proc on which ports a jailed program listens. Another program of the jail cannot fake that.
import { endOf, socketInodesOf, tcpTableOf } from "./connection-owner.ts";
import type { ProcessHandle } from "./launcher.ts";

const LISTENING = "0A";
/** A forward connects to 127.0.0.1 or ::1, which these addresses answer. */
const REACHABLE = ["127.0.0.1", "0.0.0.0", "::1", "::"];

/** Empty whenever that cannot be told. */
export async function listeningPortsOf(program: ProcessHandle): Promise<number[]> {
  const proc = program.procFolder();
  if (!proc) return [];
  const listeners = new Map<string, number>();
  for (const line of await tcpTableOf(proc).catch(() => [])) {
    if (!line.includes(` ${LISTENING} `)) continue;
    const [, own = "", , state, , , , , , inode = ""] = line.trim().split(/\s+/);
    const [address = "", port] = endOf(own).split(" ");
    if (state === LISTENING && REACHABLE.includes(address)) listeners.set(inode, Number(port));
  }
  const ports = new Set<number | undefined>();
  if (listeners.size > 0) for await (const inode of socketInodesOf(proc)) ports.add(listeners.get(inode));
  return [...ports].filter((port) => port !== undefined).sort((a, b) => a - b);
}
