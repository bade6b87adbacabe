// A tool's timeout excludes the time that its nested call waits for approval, but not its own work meanwhile.
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { scratch, writeFiles } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

const code = `const spin = (ms) => { for (const end = Date.now() + ms; Date.now() < end; ); };
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const WORK = {
  spin() { for (;;); },
  async awaits() { for (;;) await spin(1); },
  async bursts() { for (;;) { spin(5); await sleep(5); } },
  timer() { setInterval(() => spin(5), 5); },
  async request(ctx, url) { await ctx.fetch(url); },
};
export async function execute({ work, url, spin_ms }, ctx) {
  if (spin_ms) return spin(spin_ms);
  const answer = ctx.tools.call("asks", { n: 1 });
  if (work) {
    while (!(await ctx.fs.stat("parked").catch(() => false))) await sleep(20);
    await WORK[work](ctx, url);
  }
  return answer;
}`;

async function start(runtime, timeout_ms) {
  const server = await startServer();
  const grants = { tools: ["asks"], workspace: "read", network: [server.host] };
  const daemon = await startDaemon({
    tools: {
      asks: tool({ requires_approval: true }),
      caller: { code, runtime, grants, limits: { timeout_ms } },
    },
  });
  const profile = await daemon.profile({ ...NO_BREAKER, safety: { require_sandbox: false } });
  async function park(input) {
    const workspace = scratch();
    const agent = await daemon.agent({ profile, workspace });
    const job = await agent.submit("caller", { ...input, url: `${server.url}/hang` }, { wait_ms: 0 });
    const approval = await until(
      async () => (await daemon.call("approval.list", { plan: agent.plan.id })).approvals[0],
    );
    writeFiles(workspace, { parked: "" });
    return { agent, job, approval };
  }
  return { daemon, park };
}

test.each(["isolate", "worker"])(
  "in the %s runtime, work beside a parked call times out",
  async (runtime) => {
    const { daemon, park } = await start(runtime, 1000);
    const honest = await park({});
    for (const work of ["spin", "awaits", "bursts", "timer", "request"]) {
      const { agent, job } = await park({ work });
      expect(await agent.ended(job), work).toMatchObject({ state: "failed", error: { code: "timeout" } });
    }
    // It has now waited for five times its limit.
    await daemon.call("approval.decide", { id: honest.approval.id, decision: "approve" });
    expect(await honest.agent.ended(honest.job)).toMatchObject({ state: "succeeded", output: { n: 1 } });
  },
);

test("a waiting job is not charged for the work of other jobs in its isolate", async () => {
  const { daemon, park } = await start("isolate", 1500);
  const { agent, job, approval } = await park({});
  for (let count = 0; count < 8; count++)
    expect((await agent.submit("caller", { spin_ms: 300 })).state).toBe("succeeded");
  await daemon.call("approval.decide", { id: approval.id, decision: "approve" });
  expect((await agent.ended(job)).state).toBe("succeeded");
});
