// A real daemon in a scratch home, for one test. The test fails if the daemon leaks anything.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { EVENTS } from "../../runtime/protocol/events.ts";
import { connect } from "../../src/client/index.ts";
import { isAlive, LAUNCHER, runCli, scratch } from "./system.ts";
import { writeTool } from "./tools.ts";

/**
 * @param options.tools by name: a manifest's fields and `code` (see tools.ts)
 * @param options.config the content of config.yaml
 */
export async function startDaemon({ tools = {}, config = undefined, env = {}, home = undefined } = {}) {
  const daemon = new TestDaemon(home ?? join(scratch(), "home"), env);
  if (config) daemon.writeConfig(config);
  for (const [name, spec] of Object.entries(tools)) daemon.writeTool(name, spec);
  onTestFinished(() => daemon.finish());
  await daemon.start();
  return daemon;
}

class TestDaemon {
  toolsDir = scratch();
  /** What the daemon has printed. */
  output = "";
  port = 0;
  #clients = [];
  #hostPids = new Set();
  #child;

  constructor(home, env) {
    this.home = home;
    this.env = { ...process.env, TOOLWARD_PROFILE: "", TOOLWARD_HOME: home, ...env };
    mkdirSync(home, { recursive: true });
  }

  writeConfig(config) {
    writeFileSync(join(this.home, "config.yaml"), typeof config === "string" ? config : stringify(config));
  }

  writeTool(name, spec) {
    return writeTool(this.toolsDir, name, spec);
  }

  async start(port = 0) {
    const args = [LAUNCHER, "serve", "--port", `${port}`, "--tools", this.toolsDir];
    const child = spawn(process.execPath, args, { env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.#child = child;
    this.exited = once(child, "exit").then(([code, signal]) => code ?? signal);
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        this.output += chunk;
      });
    }
    const failed = once(child, "close").then(() =>
      Promise.reject(new Error(`the daemon ended: ${this.output}`)),
    );
    await Promise.race([once(child.stdout, "data"), failed]);
    ({ pid: this.pid, url: this.url } = JSON.parse(readFileSync(join(this.home, "daemon.json"), "utf8")));
    this.port = Number(new URL(this.url).port);
    this.operatorToken = readFileSync(join(this.home, "operator.token"), "utf8").trim();
    this.operator = await this.connect(this.operatorToken);
  }

  get isRunning() {
    return this.#child?.exitCode === null && this.#child.signalCode === null;
  }

  /** Connects with `toolward/client`, which finds the daemon again after a restart. */
  async connect(token, options = {}) {
    const client = await connect({ home: this.home, token, ...options });
    this.#clients.push(client);
    return client;
  }

  /** Calls as the operator. */
  call(method, params) {
    return this.operator.call(method, params);
  }

  /** Adds an automation profile that extends `auto` with these fields, and returns its name. */
  async profile(fields) {
    const profile = { name: `test/${crypto.randomUUID()}`, extends: "auto", ...fields };
    return (await this.call("automation_profile.add", { profile })).name;
  }

  /**
   * A session, its own client and one plan.
   * `profile` is a name, or the fields of a profile to add; null leaves the choice to the tiers.
   */
  async agent({ profile = "auto", guardrails = undefined, action = undefined, ...params } = {}) {
    const name =
      profile && typeof profile === "object" ? await this.profile(profile) : (profile ?? undefined);
    const session = await this.call("session.create", { ...params, profile: name });
    const client = await this.connect(session.token);
    const plan = await client.call("plan.create", { guardrails, action });
    return {
      session,
      client,
      plan,
      call: (method, callParams) => client.call(method, callParams),
      submit: (tool, input = {}, more = {}) =>
        client.call("job.submit", { plan: plan.id, tool, input, ...more }),
      /** Waits for a job to end. */
      ended: (job) => client.call("job.get", { id: job.id, wait_ms: 30_000 }),
    };
  }

  /** The stored events that match `plan`, `job` or `type`, oldest first. */
  async events(filters = {}) {
    return (await this.call("events.list", { after: 0, limit: 10_000, ...filters })).events;
  }

  cli(args, options = {}) {
    return runCli(args, { ...options, env: { ...this.env, ...options.env } });
  }

  /** Sends a signal and resolves with the exit code, or the signal that ended it. */
  async stop(signal = "SIGTERM") {
    for (const { pid } of (await this.call("status")).hosts) this.#hostPids.add(pid);
    this.#child.kill(signal);
    return this.exited;
  }

  /** `kill -9`, then a new daemon in the same home. */
  async crashAndRestart() {
    await this.stop("SIGKILL");
    await this.start();
  }

  async finish() {
    try {
      if (this.isRunning && this.operator) await this.#expectNoLeaks();
    } finally {
      for (const client of this.#clients) client.close();
      this.#child?.kill("SIGKILL");
      await this.exited;
    }
    await until(() => ![...this.#hostPids].some(isAlive), "every host has died with its daemon");
  }

  async #expectNoLeaks() {
    const { sessions } = await this.call("session.list", { limit: 10_000 });
    await Promise.all(sessions.map(({ id }) => this.call("session.revoke", { id })));
    const { jobs, spend, approvals, hosts } = await this.call("status");
    expect({
      open: jobs.queued + jobs.running + jobs.awaiting_approval,
      held: spend.held,
      ...approvals,
    }).toEqual({
      open: 0,
      held: 0,
      pending: 0,
    });
    expect(hosts.filter(({ activations }) => activations > 0)).toEqual([]);
    expect(await this.call("audit.verify")).toMatchObject({ ok: true });
    await this.#expectDocumentedEvents();
    expect(await this.stop()).toBe(0);
  }

  /** The reference is written from the table of events, so the latest events must agree with that table. */
  async #expectDocumentedEvents() {
    const { events } = await this.call("events.list", { limit: 100 });
    const undocumented = events.flatMap(({ type, context }) => {
      const listed = EVENTS[type].context?.split(" ") ?? [];
      return Object.keys(context).flatMap((key) => (listed.includes(key) ? [] : `${key} of ${type}`));
    });
    expect(undocumented).toEqual([]);
  }
}

/** Polls `check`, and resolves with its first truthy value. */
export async function until(check, what = String(check)) {
  const deadline = Date.now() + 45_000;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 15));
  }
}

/**
 * Expects the job to be denied with this code, and its tool never to have run. Tools made by `tool()` log a
 * line whenever they run, so the log would show it.
 */
export async function expectRefused(daemon, job, code) {
  expect(job).toMatchObject({ state: "denied", attempts: 0, cost: 0, error: { code } });
  const types = (await daemon.events({ job: job.id })).map(({ type }) => type);
  expect(types).toContain("job.denied");
  expect(types.filter((type) => ["job.admitted", "job.log", "tool.activated"].includes(type))).toEqual([]);
}
