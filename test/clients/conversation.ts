// One headless run of a real client, in which the test plays the model.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { BUBBLEWRAP, RIPGREP, requireProgram } from "../../src/launcher/programs.js";
import { LAUNCHER, runCli, scratch, writeFiles } from "../support/system.ts";
import { documentedSetup } from "./documented-setup.ts";
import { startModel } from "./scripted-model.ts";

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

function writeCommand(folder, name, words) {
  const script = `#!/bin/sh\nexec ${[process.execPath, ...words].map(quoted).join(" ")} "$@"\n`;
  writeFileSync(join(folder, name), script, { mode: 0o755 });
}

/**
 * Sets the client up as the manual says, in a new home where no daemon runs yet, and starts it in `workspace`.
 * @param client one of clients.ts
 * @param config the content of Toolward's config.yaml
 */
export async function startConversation(client, workspace, config = {}) {
  const { api } = client;
  const setup = documentedSetup(client.section);
  const model = await startModel(api);
  const home = scratch({
    ...client.homeFiles,
    ".local/state/toolward/config.yaml": JSON.stringify({ port: 0, ...config }),
  });
  for (const [path, text] of Object.entries(setup.files))
    writeFiles(path.startsWith("~/") ? home : workspace, { [path.replace("~/", "")]: text });
  const bin = scratch();
  writeCommand(bin, "toolward", [LAUNCHER]);
  writeCommand(bin, client.program, [client.script, ...(client.args?.(model.url) ?? [])]);

  const programs = [process.execPath, ...[BUBBLEWRAP, RIPGREP].map(requireProgram)];
  // Nothing is inherited, so that no key, base URL or setting of this machine reaches the client.
  const env = {
    HOME: home,
    PATH: [bin, ...programs.map(dirname), "/usr/bin", "/bin"].join(":"),
    LANG: "C.UTF-8",
    TMPDIR: scratch(),
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1",
    ...client.env(model.url),
  };
  const child = spawn("bash", ["-c", setup.command], {
    cwd: workspace,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (printed += chunk));
  const exited = once(child, "exit").then(([code]) => code);
  const toolward = (...args) => runCli(args, { env });
  onTestFinished(async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    await exited;
    await toolward("stop");
  });

  async function nextTurn() {
    const next = await Promise.race([model.nextTurn(), exited]);
    if (!next?.body) throw new Error(`${client.name} ended early, with code ${next}:\n${printed}`);
    return next;
  }
  let turn = await nextTurn();
  /** The model's answer calls a tool. Resolves with the result, as the client then sends it to the model. */
  async function answer(events) {
    turn.answer(events);
    turn = await nextTurn();
    return api.lastResult(turn.body);
  }
  return {
    setup,
    model,
    /** Runs a `toolward` command as the operator. */
    toolward,
    /** The request in which the client first told the model of its tools. */
    firstRequest: turn.body,
    answer,
    /** The model calls a tool of Toolward's. */
    call: (tool, input = {}) => answer(api.call(tool, input)),
    /** The model gives its final answer. Resolves once the client has exited. */
    async end(text) {
      turn.answer(api.say(text));
      return { code: await exited, printed };
    },
  };
}
