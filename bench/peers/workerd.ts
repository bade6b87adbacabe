import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { scratchFolder } from "../daemon.ts";
import { end, expectEcho, type Peer } from "./peer.ts";
import { overWebSocket } from "./thin.ts";

const HERE = import.meta.dirname;

/** workerd is 150 MB, so it has its own package.json and is installed only when the benchmark needs it. */
function installedWorkerd(): string {
  if (!existsSync(join(HERE, "node_modules/workerd")))
    execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"], {
      cwd: HERE,
      stdio: [0, 2, 2],
    });
  return createRequire(import.meta.url)("workerd").default;
}

export async function startDurableObject(): Promise<Peer> {
  const folder = scratchFolder();
  const args = [
    "serve",
    join(HERE, "workerd.capnp"),
    `--directory-path=storage=${folder.path}`,
    "--control-fd=3",
  ];
  const child = spawn(installedWorkerd(), args, { stdio: ["ignore", "inherit", "inherit", "pipe"] });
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
