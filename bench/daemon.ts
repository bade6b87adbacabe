import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Client, connect, type Job, type Params } from "toolward/client";
import { Home } from "../src/home.ts";

export const LAUNCHER = join(import.meta.dirname, "../src/launcher/toolward.js");

export function scratchFolder(): { path: string } & Disposable {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "toolward-bench-")));
  return {
    path,
    [Symbol.dispose]() {
      // An overlay leaves a work folder that only root can enter as it is.
      spawnSync("chmod", ["-R", "u+rwX", path]);
      rmSync(path, { recursive: true, force: true });
    },
  };
}

/** A session with one open plan. */
export interface Agent {
  client: Client;
  token: string;
  plan: string;
  /** Throws unless the job succeeds, so that no refusal is ever timed as a call. */
  run(tool: string, input: unknown): Promise<Job>;
  /** An agent with this session and connection, in a new plan. */
  inNewPlan(): Promise<Agent>;
  closePlan(): Promise<unknown>;
}

async function openPlan(client: Client, token: string): Promise<Agent> {
  const { id: plan } = await client.call("plan.create");
  return {
    client,
    token,
    plan,
    async run(tool, input) {
      const job = await client.call("job.submit", { plan, tool, input });
      if (job.state !== "succeeded") throw new Error(`${tool} ended ${job.state}: ${job.error?.message}`);
      return job;
    },
    inNewPlan: () => openPlan(client, token),
    closePlan: () => client.call("plan.close", { id: plan }),
  };
}

export type Daemon = Awaited<ReturnType<typeof startDaemon>>;

/**
 * Starts the daemon as it ships, with the gate and `synchronous=FULL`. `keptHome` is not removed afterwards.
 */
export async function startDaemon(config: object = {}, keptHome?: string, launcher: string = LAUNCHER) {
  await using cleanup = new AsyncDisposableStack();
  const home = keptHome ?? cleanup.use(scratchFolder()).path;
  writeFileSync(join(home, "config.yaml"), JSON.stringify(config));

  const child = spawn(
    process.execPath,
    [launcher, "serve", "--port", "0", "--tools", join(import.meta.dirname, "tools")],
    { env: { ...process.env, TOOLWARD_HOME: home }, stdio: ["ignore", "pipe", "inherit"] },
  );
  const exited = once(child, "exit");
  cleanup.defer(async () => {
    child.kill();
    await exited;
  });
  await Promise.race([once(child.stdout, "data"), exited]);
  // A daemon that dies must fail the measurement at once.
  const operator = cleanup.use(await connect({ home, reconnect_ms: 0 }));
  const running = cleanup.move();
  return {
    home,
    url: new Home(home).daemon()?.url ?? "",
    /** The process that was spawned, from which all of the daemon's others descend. */
    pid: child.pid ?? 0,
    operator,
    async agent(params: Params<"session.create"> = {}): Promise<Agent> {
      const { token } = await operator.call("session.create", { max_cost: 1000, ...params });
      return openPlan(running.use(await connect({ home, token, reconnect_ms: 0 })), token);
    },
    /** The sequence number of the latest event. */
    head: async (): Promise<number> => (await operator.call("status")).audit.seq,
    /** Makes the daemon update its activity totals now, which it would otherwise do when next idle. */
    sumEvents: () => operator.call("activity.get", { since: new Date().toISOString() }),
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
