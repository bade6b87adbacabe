// However one job ends, it must not end another or leave it stuck.
import { availableParallelism } from "node:os";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

test("a retry that parks leaves its turn to the next write", async () => {
  const guarded = { effect: "write", idempotent: true, requires_approval: true };
  const daemon = await startDaemon({ tools: { guarded: tool(guarded), plain: tool({ effect: "write" }) } });
  const { submit, ended } = await daemon.agent({ workspace: scratch() });
  const first = await submit("guarded", { sleep_ms: 3000, fail: 1, retryable: true });
  await daemon.call("approval.decide", { id: first.approval, decision: "approve" });
  const second = await submit("plain", {}, { wait_ms: 0 });
  daemon.writeTool("guarded", tool({ ...guarded, description: "Changed." }));
  expect((await ended(second)).state).toBe("succeeded");
});

test("cancelling a job that has yet to get its turn in a sandbox spares the others there", async () => {
  const code = `export function execute({ ms }, ctx) {
    ctx.log("ran");
    for (const end = Date.now() + ms; Date.now() < end; );
  }`;
  const daemon = await startDaemon({ tools: { busy: { effect: "external", code } } });
  const { submit, ended, call } = await daemon.agent();
  const start = (ms) => submit("busy", { ms }, { wait_ms: 0 });

  const [{ pid }] = (await daemon.call("status")).hosts;
  process.kill(pid, "SIGSTOP");
  const [early, late] = [await start(0), await start(0)];
  await call("job.cancel", { id: early.id });
  await call("job.get", { id: late.id, wait_ms: 600 });
  process.kill(pid, "SIGCONT");
  expect.soft((await ended(late)).state).toBe("succeeded");

  const working = await start(1500);
  await until(async () => (await daemon.events({ job: working.id, type: "job.log" })).length > 0);
  await call("job.cancel", { id: (await start(0)).id });
  expect((await ended(working)).state).toBe("succeeded");
});

test("tools that spin, however many, do not keep their host from serving others", async () => {
  const spin = `export function execute(_, ctx) { for (;;); }`;
  const daemon = await startDaemon({
    tools: { spin: { code: spin }, echo: tool() },
    config: { max_hosts: 1 },
  });
  const spinners = await Promise.all(
    Array.from({ length: availableParallelism() + 2 }, () => daemon.agent()),
  );
  const jobs = await Promise.all(spinners.map(({ submit }) => submit("spin", {}, { wait_ms: 0 })));

  expect((await (await daemon.agent()).submit("echo")).state).toBe("succeeded");
  for (const { id } of jobs) expect((await daemon.call("job.cancel", { id })).state).toBe("cancelled");
});

test("a tool that breaks its own sandbox's plumbing fails at once, and gets a new sandbox", async () => {
  const code = `export function execute() { JSON.parse = () => { throw new Error("tampered"); }; }`;
  const daemon = await startDaemon({ tools: { vandal: { code } } });
  const { submit } = await daemon.agent();

  expect((await submit("vandal")).state).toBe("succeeded");
  const { error } = await submit("vandal");
  expect(error).toMatchObject({ code: "sandbox_crashed", message: expect.stringContaining("tampered") });
  expect((await submit("vandal")).state).toBe("succeeded");
});
