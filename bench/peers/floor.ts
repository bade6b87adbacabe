import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { scratchFolder } from "../daemon.ts";
import { end, expectEcho, type Peer } from "./peer.ts";
import { overWebSocket } from "./thin.ts";

export async function startFloor(): Promise<Peer> {
  const folder = scratchFolder();
  const args = [join(import.meta.dirname, "floor-server.ts"), join(folder.path, "floor.db")];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const [port] = await once(child.stdout, "data");
  const client = await overWebSocket(`ws://127.0.0.1:${Number(port)}`);
  return {
    echo: async (input) => expectEcho((await client.call("echo", input)).message, input.message),
    async [Symbol.asyncDispose]() {
      client[Symbol.dispose]();
      await end(child);
      folder[Symbol.dispose]();
    },
  };
}
