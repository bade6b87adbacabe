// The limits on what a running tool can say, hold and ask for.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";
import { expectBounds, outcomeOf, outputOf, probeOf, text, toolOf } from "./bound.ts";

async function setUp(functions, manifest = {}, others = {}) {
  const daemon = await startDaemon({ tools: { probe: toolOf(functions, manifest), ...others } });
  const agent = await daemon.agent();
  const probe = probeOf(agent);
  /** The events of one type that a call of the function leaves. */
  const eventsOf = async (type, name, value) =>
    daemon.events({ type, job: (await agent.submit("probe", { name, value })).id });
  return { daemon, agent, probe, eventsOf };
}

test("a tool's output, timers and memory are bounded", async () => {
  const { probe } = await setUp({
    output: `(bytes) => "x".repeat(bytes - 2)`,
    timers: `(count) => {
      const timers = [];
      try { while (count--) timers.push(setTimeout(() => {}, 1e6)); } finally { timers.forEach(clearTimeout); }
    }`,
    allocate: "(mb) => new ArrayBuffer(mb * 2 ** 20).byteLength",
  });
  // An isolate's limit is not exact: its own heap counts, and the library allows some more.
  const { default_memory_mb } = LIMITS;
  await probe("allocate")(default_memory_mb - 16);
  expect(await outcomeOf(() => probe("allocate")(default_memory_mb * 1.5))).toMatch(/^memory_limit/);
  await expectBounds([
    [
      "output_bytes",
      probe("output"),
      "invalid_output: The output cannot be sent as JSON: it is larger than the limit of # bytes",
    ],
    ["timers_per_isolate", probe("timers"), "may have # timers at once"],
  ]);
});

test("what a tool reports is cut, thinned out and at last dropped", async () => {
  const { probe, eventsOf } = await setUp({
    log: "(line, { log }) => log(line)",
    fail: "(message) => { throw new Error(message); }",
    // The tool sets its own clock, so each report comes exactly when it says.
    report: `({ count, gap_ms }, { progress }) => {
      for (let n = 1; n <= count; n++) { Date.now = () => 1e6 + n * gap_ms; progress(n); }
    }`,
    trespass: `async (count, { fs }) => {
      let refused = 0;
      while (count--) await fs.stat(".").catch(() => refused++);
      return refused;
    }`,
  });
  const longest = text(LIMITS.log_line_chars);
  expect(await eventsOf("job.log", "log", longest)).toMatchObject([{ reason: longest }]);
  expect(await eventsOf("job.log", "log", `${longest}y`)).toMatchObject([{ reason: `${longest}…` }]);
  expect(await outcomeOf(() => probe("fail")(`${longest}y`))).toContain(`tool_error: ${longest}…`);

  const reported = async (count, gap_ms) =>
    (await eventsOf("job.progress", "report", { count, gap_ms })).map(({ context }) => context.done);
  const { progress_interval_ms, progress_events_per_attempt: most, refusal_events_per_attempt } = LIMITS;
  expect(await reported(3, progress_interval_ms)).toEqual([1, 2, 3]);
  expect(await reported(3, progress_interval_ms - 1)).toEqual([1, 3]);
  expect(await reported(most + 1, progress_interval_ms)).toHaveLength(most);

  const tries = refusal_events_per_attempt + 1;
  expect(await probe("trespass")(tries)).toBe(tries);
  expect(await eventsOf("ctx.denied", "trespass", tries)).toHaveLength(refusal_events_per_attempt);
});

test("a ctx call's arguments are bounded, and calls past the limit wait their turn", async () => {
  const { daemon, agent, probe } = await setUp(
    {
      send: `(bytes, { fs }) => fs.write("a", "x".repeat(bytes)).catch((error) => error.message)`,
      fanOut: `(length, { tools, log }) => {
        setTimeout(log, 0, "all are sent");
        return Promise.all(Array.from({ length }, () => tools.call("asks")));
      }`,
    },
    { grants: { tools: ["asks"] }, limits: { memory_mb: 512 } },
    { asks: tool({ requires_approval: true }) },
  );
  const { guest_message_bytes, ctx_calls_in_flight } = LIMITS;
  const job = await agent.submit("probe", { name: "fanOut", value: ctx_calls_in_flight + 1 }, { wait_ms: 0 });
  await until(async () => (await daemon.events({ job: job.id, type: "job.log" }))[0]);
  await daemon.call("daemon.resume");
  const pending = async () => (await daemon.call("approval.list")).approvals.map(({ id }) => id);
  const approve = (ids) => daemon.call("approval.decide_many", { ids, decision: "approve" });
  expect(await pending()).toHaveLength(ctx_calls_in_flight);
  await approve(await pending());
  await approve([await until(async () => (await pending())[0])]);
  expect(await outputOf(agent.ended(job))).toHaveLength(ctx_calls_in_flight + 1);

  // A call that reaches the daemon is refused there, for want of the grant. Half a MiB is kept for other reports.
  expect(await probe("send")(guest_message_bytes - 2 ** 20)).toContain("grants.workspace");
  expect(await probe("send")(guest_message_bytes + 1)).toContain(`limited to ${guest_message_bytes} bytes`);
});

test("a host is ended when it grows past its overhead and its tools' allowances", async () => {
  // WebAssembly's memory is not counted by the isolate, so only the watch on the host sees it.
  const fill = `async ({ mb, hold_ms }) => {
    globalThis.kept = new WebAssembly.Memory({ initial: mb * 16 });
    new Uint8Array(kept.buffer).fill(1);
    await new Promise((resolve) => setTimeout(resolve, hold_ms));
  }`;
  const { probe } = await setUp({ fill }, { limits: { memory_mb: 8 } });
  const { host_overhead_mb } = LIMITS;
  expect(await outcomeOf(() => probe("fill")({ mb: host_overhead_mb / 4, hold_ms: 200 }))).toBe("accepted");
  expect(await outcomeOf(() => probe("fill")({ mb: host_overhead_mb, hold_ms: 15_000 }))).toMatch(
    /^memory_limit.*its host grew to/,
  );
  expect(await outcomeOf(() => probe("fill")({ mb: 1, hold_ms: 0 }))).toBe("accepted");
});

test("past the limit of activations, the longest idle one is deactivated", async () => {
  const daemon = await startDaemon({ tools: { quiet: { code: "export function execute() {}" } } });
  const { plan, call, submit } = await daemon.agent();
  const activate = async () =>
    outputOf(call("job.submit", { plan: (await call("plan.create")).id, tool: "quiet" }));
  const deactivated = () => daemon.events({ type: "tool.deactivated" });
  await submit("quiet");
  for (let count = 1; count < LIMITS.activations; count += 50)
    await times(Math.min(50, LIMITS.activations - count), activate);
  expect(await deactivated()).toEqual([]);
  await activate();
  await expect.poll(deactivated).toMatchObject([{ plan: plan.id, reason: "its place was needed" }]);
}, 120_000);
