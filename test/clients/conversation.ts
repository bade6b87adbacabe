// One headless run of a real client, in which the test plays the model.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { BUBBLEWRAP, RIPGREP, requireProgram } from "../../src/launcher/programs.js";
import { CLIENT_SETUPS } from "../../src/setup/init/clients.ts";
import { setupChanges } from "../../src/setup/init/setup-changes.ts";
import { LAUNCHER, runCli, scratch, writeFiles } from "../support/system.ts";
import { documentedSetup } from "./documented-setup.ts";
import { startModel } from "./scripted-model.ts";

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

function writeCommand(folder, name, words) {
  const script = `#!/bin/sh\nexec ${[process.execPath, ...words].map(quoted).join(" ")} "$@"\n`;
  writeFileSync(join(folder, name), script, { mode: 0o755 });
}

const CONFIG = ".local/state/toolward/config.yaml";

/** A new user, in whose home no daemon runs yet. Nothing is inherited, so no key, base URL or setting of this machine reaches a client. */
export async function newUser(api, homeFiles, config) {
  const model = await startModel(api);
  onTestFinished(model.close);
  const home = scratch({ ...homeFiles, [CONFIG]: JSON.stringify({ port: 0, ...config }) });
  const bin = scratch();
  writeCommand(bin, "toolward", [LAUNCHER]);
  const programs = [process.execPath, ...[BUBBLEWRAP, RIPGREP].map(requireProgram)];
  const env = {
    HOME: home,
    PATH: [bin, ...programs.map(dirname), "/usr/bin", "/bin"].join(":"),
    LANG: "C.UTF-8",
    TMPDIR: scratch(),
  };
  /** Runs a `toolward` command as the operator. */
  const toolward = (...args) => runCli(args, { env });
  onTestFinished(() => toolward("stop"));
  /** The same, for a command that must succeed. */
  async function operate(...args) {
    const result = await toolward(...args);
    expect(result.code, result.stderr).toBe(0);
    return result;
  }
  return { api, model, home, bin, env, toolward, operate };
}

/** Runs a shell command that starts a client, and resolves at the client's first request to the model. */
export async function converse({ api, model, env, toolward }, command, workspace, variables) {
  const child = spawn("bash", ["-c", command], {
    cwd: workspace,
    env: { ...env, ...variables },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (printed += chunk));
  const exited = once(child, "exit").then(([code]) => code);
  onTestFinished(async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    await exited;
  });

  async function nextTurn() {
    const next = await Promise.race([model.nextTurn(), exited]);
    if (!next?.body) throw new Error(`${command} ended early, with code ${await exited}:\n${printed}`);
    return next;
  }
  let turn = await nextTurn();
  /** The model's answer calls a tool. Resolves with the result, as the client then sends it to the model. */
  async function answer(events) {
    turn.answer(events);
    turn = await nextTurn();
    return api.lastResult(turn.body);
  }
  /** The model gives its last answer. Resolves once the client has exited. */
  async function endWith(events) {
    turn.answer(events);
    const code = await Promise.race([exited, model.hasTurn()]);
    if (code === true) throw new Error(`${command} has asked the model again:\n${printed}`);
    return { code, printed };
  }
  return {
    model,
    toolward,
    /** The request in which the client first told the model of its tools. */
    firstRequest: turn.body,
    lastRequest: () => turn.body,
    answer,
    /** The model calls a tool of Toolward's. */
    call: (tool, input = {}) => answer(api.call(tool, input)),
    endWith,
    end: (text) => endWith(api.say(text)),
  };
}

/** Writes what `toolward init` writes, without the time that its process would take. */
function writeSetup(name, { HOME, PATH }, workspace) {
  for (const variable of Object.entries({ HOME, PATH, CODEX_HOME: "" })) vi.stubEnv(...variable);
  for (const { file, edit } of setupChanges(CLIENT_SETUPS[name], workspace, {}))
    writeFiles("/", { [file]: edit("") });
  vi.unstubAllEnvs();
}

/**
 * Sets the client up as `toolward init` does, for a new user, and starts it in `workspace` as the manual says.
 * @param client one of clients.ts
 * @param config the content of Toolward's config.yaml
 */
export async function startConversation(client, workspace, config = {}) {
  const setup = documentedSetup(client.section);
  const user = await newUser(client.api, client.homeFiles, config);
  const { url } = user.model;
  writeSetup(client.program, user.env, workspace);
  writeCommand(user.bin, client.program, [client.script, ...(client.args?.(url) ?? [])]);
  const variables = { HTTPS_PROXY: url, NO_PROXY: "127.0.0.1", ...client.env(url) };
  const begin = () => converse(user, setup.command, workspace, variables);
  return { setup, beginAnother: begin, ...(await begin()) };
}

/** Approves the next request for approval that is not about a host, and resolves with it. */
export async function approveNext({ toolward }, meanwhile = async () => {}) {
  const waiting = async () =>
    (await toolward("approvals", "--json")).json.approvals.filter(({ kind }) => kind !== "host");
  await expect.poll(waiting, { timeout: 40_000, interval: 250 }).toHaveLength(1);
  const [approval] = await waiting();
  await meanwhile();
  expect(await toolward("approve", approval.id)).toMatchObject({ code: 0 });
  return approval;
}
