// Runs the npm scripts, after installing and building, so that each works on a fresh machine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { checkoutEnv, installIfStale, isBuildStale, root } from "./checkout.js";
import { underSupportedNode } from "./relaunch.js";
import { emitTypes } from "./types.js";

/** @type {Record<string, string[][]>} The script's own arguments go to its last command. */
const TASKS = {
  start: [[process.execPath, "src/launcher/toolward.js", "serve", "--link"]],
  test: [["vitest", "run"]],
  "test:quick": [["vitest", "run", "--config", "test/vitest.quick.js"]],
  "test:clients": [["vitest", "run", "--config", "test/clients/vitest.config.js"]],
  "test:release": [["vitest", "run", "--config", "test/release/vitest.config.js"]],
  screenshots: [["node", "test/screenshots/main.ts"]],
  demo: [["node", "docs/demo/main.ts"]],
  bench: [["node", "bench/main.ts"]],
  campaign: [["node", "test/slow/campaign/main.ts"]],
  soak: [["node", "test/soak/main.ts"]],
  mutate: [["node", "test/mutation/main.ts"]],
  check: [["biome", "ci", "--error-on-warnings"], ["tsc"], ["tsc", "-p", "src/web"]],
  "check:package": [["node", "test/package/check.ts"]],
  format: [["biome", "check", "--write"]],
  generate: [["node", "docs/generate.ts"]],
};

/** @param {string[]} command */
async function run([program = "", ...args]) {
  // The daemon keeps the user's PATH, which its jails get.
  const env = name === "start" ? process.env : checkoutEnv();
  const child = spawn(program, args, { cwd: root, env, stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"]))
    process.on(signal, () => child.kill(signal));
  const [code] = await once(child, "exit");
  if (code !== 0) process.exit(code ?? 1);
}

const [name = "", ...extra] = process.argv.slice(2);
if (name === "build") {
  // npm runs this at install and pack. Building works under an older Node, so none is fetched yet.
  installIfStale();
  rmSync(join(root, "dist"), { recursive: true, force: true });
  await (await import("./build.js")).build();
  emitTypes();
} else {
  await underSupportedNode(async () => {
    const commands = TASKS[name];
    if (!commands) throw new Error(`there is no task "${name}"`);
    installIfStale();
    if (isBuildStale()) await (await import("./build.js")).build();
    for (const command of commands) await run(command === commands.at(-1) ? [...command, ...extra] : command);
  });
}
