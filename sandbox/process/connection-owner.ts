// Tells from /proc whether a jailed program made a connection. Another program of the jail cannot fake that.
import { readdir, readFile, readlink } from "node:fs/promises";
import type { Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import ipaddr from "ipaddr.js";
import type { ProcessHandle } from "./launcher.ts";

/** Reads an end of a connection as /proc/net/tcp writes it: the address in little-endian words, and the port. */
export function endOf(written: string): string {
  const [address = "", port = ""] = written.split(":");
  const bytes = [...Buffer.from(address, "hex").swap32()];
  return `${ipaddr.process(ipaddr.fromByteArray(bytes).toString())} ${Number.parseInt(port, 16)}`;
}

/** A line for each TCP socket in the network of this /proc. */
export async function tcpTableOf(proc: string): Promise<string[]> {
  const read = (table: string): Promise<string> => readFile(`${proc}/1/net/${table}`, "latin1");
  // A machine may have no IPv6.
  return ((await read("tcp")) + (await read("tcp6").catch(() => ""))).split("\n");
}

/** The inodes of the sockets that the processes in this /proc have open. */
export async function* socketInodesOf(proc: string): AsyncGenerator<string> {
  const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);
  for (const pid of (await namesIn(proc)).filter((name) => /^\d+$/.test(name))) {
    for (const fd of await namesIn(`${proc}/${pid}/fd`)) {
      const inode = /^socket:\[(\d+)\]$/.exec(await readlink(`${proc}/${pid}/fd/${fd}`).catch(() => ""))?.[1];
      if (inode) yield inode;
    }
  }
}

/** The inode of the other end of `accepted`, which lies in the same network. */
async function peerInode(proc: string, accepted: Socket): Promise<string | undefined> {
  const { remoteAddress, remotePort = 0, localAddress, localPort } = accepted;
  const port = `:${remotePort.toString(16).toUpperCase().padStart(4, "0")}`;
  for (const line of await tcpTableOf(proc)) {
    if (!line.includes(port)) continue;
    const [, own = "", other = "", , , , , , , inode] = line.trim().split(/\s+/);
    if (endOf(own) === `${remoteAddress} ${remotePort}` && endOf(other) === `${localAddress} ${localPort}`)
      return inode;
  }
  return undefined;
}

/** False whenever that cannot be told. */
export async function hasMadeConnection(program: ProcessHandle, accepted: Socket): Promise<boolean> {
  // On a busy machine a program's first connection can be handled just before the report of its start.
  await nextTurn();
  const proc = program.procFolder();
  const inode = proc && (await peerInode(proc, accepted).catch(() => undefined));
  if (!proc || !inode) return false;
  for await (const open of socketInodesOf(proc)) if (open === inode) return true;
  return false;
}
