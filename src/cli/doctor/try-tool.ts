// The check of `toolward doctor` that runs a tool. It starts a daemon of its own, in a home that it then removes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf } from "../../../runtime/base/errors.ts";
import { packagePath } from "../../../sandbox/base/package-path.ts";
import { removeFolder } from "../../../sandbox/files/disk/disk.ts";
import { connect } from "../../client/index.ts";
import { Home } from "../../home.ts";
import { type DoctorCheck, PROGRAM_TIMEOUT_MS } from "./check.ts";

async function runTool(home: Home): Promise<void> {
  const client = await connect({ home: home.path });
  try {
    const session = await client.call("session.create", { profile: "auto" });
    const plan = await client.call("plan.create", { session: session.id });
    const { output, error } = await client.run({
      plan: plan.id,
      tool: "code.run",
      input: { code: "return 6 * 7" },
    });
    if (Object(output).result !== 42) throw new Error(error?.message ?? "it gave a wrong result");
  } finally {
    client.close();
  }
}

async function inOwnDaemon(work: (home: Home) => Promise<void>): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const home = new Home(mkdtempSync(join(tmpdir(), "toolward-doctor-")));
  cleanup.defer(() => removeFolder(home.path));
  const daemon = spawn(process.execPath, [packagePath("src/launcher/toolward.js"), "serve", "--port", "0"], {
    env: { ...process.env, TOOLWARD_HOME: home.path, TOOLWARD_LOG: "silent", OTEL_SDK_DISABLED: "true" },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 3 * PROGRAM_TIMEOUT_MS,
  });
  const ended = Promise.all([text(daemon.stderr), once(daemon, "exit")]);
  cleanup.defer(async () => {
    daemon.kill();
    await ended;
  });
  const failure = await Promise.race([once(daemon.stdout, "data").then(() => undefined), ended]);
  if (failure) throw new Error(`a daemon does not start: ${failure[0].trim()}`);
  await work(home);
}

export async function tryTool(): Promise<DoctorCheck> {
  try {
    await inOwnDaemon(runTool);
    return { name: "tools", result: "ok", detail: "one ran in an isolate" };
  } catch (error) {
    const [detail = "", ...remedy] = messageOf(error).split("\n");
    return { name: "tools", result: "fail", detail, remedy: remedy.join("\n") || undefined };
  }
}
