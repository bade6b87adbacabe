import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { scratchFolder } from "../daemon.ts";
import { requirePeer } from "./packages.ts";
import { end, expectEcho, type Peer } from "./peer.ts";
import { overWebSocket } from "./thin.ts";

export async function startDurableObject(): Promise<Peer> {
  const folder = scratchFolder();
  const args = [
    "serve",
    join(import.meta.dirname, "workerd.capnp"),
    `--directory-path=storage=${folder.path}`,
    "--control-fd=3",
  ];
  const child = spawn(requirePeer("workerd").default, args, {
    stdio: ["ignore", "inherit", "inherit", "pipe"],
  });
  const [listening] = await once(child.stdio[3] as Readable, "data");
  const client = await overWebSocket(`ws://127.0.0.1:${JSON.parse(listening).port}`);
  return {
    echo: async (input) => expectEcho((await client.call("echo", input)).message, input.message),
    async [Symbol.asyncDispose]() {
      await end(child);
      client[Symbol.dispose]();
      folder[Symbol.dispose]();
    },
  };
}
