// A real daemon in a scratch home. A test fails if its daemon leaks anything.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { EVENTS } from "../../runtime/protocol/events.ts";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";
import { connect } from "../../src/client/index.ts";
import { canShare, keepShared, sharedScratch, takeShared } from "./sharing.ts";
import { CLI_ARGS, isAlive, runCli, scratch } from "./system.ts";
import { writeTool } from "./tools.ts";

/**
 * @param options.tools by name: a manifest's fields and `code` (see tools.ts)
 * @param options.config the content of config.yaml
 * @param options.fresh in a file that shares daemons (see sharing.ts): one that no other test uses
 */
export async function startDaemon({
  tools = {},
  config = undefined,
  env = {},
  home = undefined,
  fresh = false,
} = {}) {
  // With another HOME, the daemon would otherwise compile its code and get its programs anew.
  const cache = { XDG_CACHE_HOME: dirname(cacheFolder()) };
  const wholeEnv = { ...process.env, ...cache, TOOLWARD_PROFILE: "", TOOLWARD_HOME: undefined, ...env };
  const settings = JSON.stringify([tools, config, wholeEnv]);
  const isShared = !fresh && !home && canShare(settings);
  const used = isShared ? takeShared(settings) : undefined;
  const newFolder = isShared ? sharedScratch : scratch;
  const daemon = used ?? new TestDaemon(home ?? join(newFolder(), "home"), newFolder(), wholeEnv);
  onTestFinished(({ task }) =>
    isShared && task.result.state === "pass" ? daemon.passOn(settings) : daemon.finish(),
  );
  await (used ? daemon.resume() : daemon.begin(config, tools));
  return daemon;
}

class TestDaemon {
  /** What the daemon has printed. */
  output = "";
  port = 0;
  #clients = [];
  #hostPids = new Set();
  #child;
  /** The last event of the tests that used this daemon before. */
  #earlierSeq = 0;
  #hasNewSettings = false;

  constructor(home, toolsDir, env) {
    this.home = home;
    this.toolsDir = toolsDir;
    this.env = { ...env, TOOLWARD_HOME: env.TOOLWARD_HOME ?? home };
    mkdirSync(home, { recursive: true });
  }

  async begin(config, tools) {
    if (config) this.writeConfig(config);
    for (const [name, spec] of Object.entries(tools)) this.writeTool(name, spec);
    this.#hasNewSettings = false;
    await this.start();
  }

  async resume() {
    this.output = "";
    this.operator = await this.connect(this.operatorToken);
    this.#earlierSeq = (await this.call("status")).audit.seq;
  }

  writeConfig(config) {
    this.#hasNewSettings = true;
    writeFileSync(join(this.home, "config.yaml"), typeof config === "string" ? config : stringify(config));
  }

  writeTool(name, spec) {
    this.#hasNewSettings = true;
    return writeTool(this.toolsDir, name, spec);
  }

  async start(port = 0) {
    const args = [...CLI_ARGS, "serve", "--port", `${port}`, "--tools", this.toolsDir];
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

  /** This test's stored events that match `plan`, `job` or `type`, oldest first. */
  async events(filters = {}) {
    return (await this.call("events.list", { after: this.#earlierSeq, limit: 10_000, ...filters })).events;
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

  /** Checks the daemon as `finish` does, and leaves it running for the next test with these settings. */
  async passOn(settings) {
    if (!this.isRunning || this.#hasNewSettings) return this.finish();
    try {
      await this.#expectNoLeaks();
      await this.#expectNoOrphans();
    } catch (error) {
      await this.#end();
      throw error;
    }
    for (const client of this.#clients.splice(0)) client.close();
    await keepShared(settings, this);
  }

  async finish() {
    try {
      if (this.isRunning && this.operator) {
        await this.#expectNoLeaks();
        expect(await this.stop()).toBe(0);
      }
    } finally {
      await this.#end();
    }
    await this.#expectNoOrphans();
  }

  async #end() {
    for (const client of this.#clients) client.close();
    this.#child?.kill("SIGKILL");
    await this.exited;
  }

  async #expectNoOrphans() {
    await until(() => ![...this.#hostPids].some(isAlive), "every host has died with its daemon");
    this.#hostPids.clear();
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
    const began = Date.now();
    const answer = check();
    // A check that keeps this process busy, as a search of /proc does, must leave time for what it waits for.
    const pause_ms = Math.min(Math.max(15, 4 * (Date.now() - began)), 250);
    const value = await answer;
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await new Promise((resolve) => setTimeout(resolve, pause_ms));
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
