import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { isAlive, ROOT, scratch } from "../../support/system.ts";

test("a terminal's output is whole, also if nobody reads it until the program has ended", async () => {
  const pidFile = join(scratch(), "pid");
  const library = createRequire(import.meta.url).resolve("@lydell/node-pty");
  const script = 'seq 200000; echo $$ >"$0.new"; mv "$0.new" "$0"; exit 4';
  const args = [join(ROOT, "sandbox/guest/terminal-relay.ts"), library, "sh", "-c", script, pidFile];
  const relay = spawn(process.execPath, args);
  const exited = once(relay, "exit");
  await until(() => existsSync(pidFile) && !isAlive(Number(readFileSync(pidFile, "utf8"))));
  expect((await text(relay.stdout)).slice(-10)).toBe("\r\n200000\r\n");
  expect(await exited).toEqual([4, null]);
});
