// P5: the same tests of a tool's life cycle, in isolates and in workers.
import { describe, expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";

shareDaemons();

const HOOKED = `
let calls = 0;
let activations = 0;
export function activate(ctx) { activations++; ctx.log("activate"); }
export function execute() { return { calls: ++calls, activations }; }
export function deactivate(ctx) { ctx.log("deactivate after " + calls); }`;

const WILD = `
const kept = [];
export async function execute({ does }, ctx) {
  ctx.log("started");
  if (does === "loop") for (;;);
  if (does === "loop in promises") for (;;) await null;
  if (does === "hang") await new Promise(() => {});
  if (does === "heed") await new Promise((_, reject) => ctx.signal.addEventListener("abort", () => reject(ctx.signal.reason)));
  if (does === "grow") for (;;) kept.push(new Array(100_000).fill(kept.length + 0.5));
  if (does === "one huge array") kept.push(new Array(1e8).fill(1));
  if (does === "buffers") for (;;) kept.push(new Uint8Array(2 ** 25).fill(1));
  if (does === "wasm") {
    kept.push(new Uint8Array(new WebAssembly.Memory({ initial: 8000 }).buffer).fill(1));
    await new Promise(() => {});
  }
  if (does === "nap") await new Promise((resolve) => setTimeout(resolve, 800));
  return kept.push(does);
}`;

describe.each(["isolate", "worker"])("%s", (runtime) => {
  async function setUp(tools, options = {}) {
    const specs = Object.entries(tools).map(([name, spec]) => [name, { runtime, ...spec }]);
    const daemon = await startDaemon({ tools: Object.fromEntries(specs), ...options });
    const newAgent = () => daemon.agent({ profile: "full-auto" });
    const lines = async (type, filters = {}) =>
      (await daemon.events({ type, ...filters })).map(({ reason }) => reason);
    const started = (job) => until(async () => (await lines("job.log", { job: job.id })).length > 0);
    return { daemon, newAgent, agent: await newAgent(), lines, started };
  }

  test("a tool is activated once per plan, and keeps its state for that plan alone", async () => {
    const { agent, lines } = await setUp({ hooked: { code: HOOKED } });
    const first = await Promise.all([1, 2, 3].map(() => agent.submit("hooked")));
    expect(first.map(({ output }) => output.calls).sort()).toEqual([1, 2, 3]);
    expect(await lines("job.log")).toEqual(["activate"]);

    const other = await agent.call("plan.create");
    expect((await agent.submit("hooked", {}, { plan: other.id })).output).toEqual({
      calls: 1,
      activations: 1,
    });
    expect((await agent.submit("hooked")).output).toEqual({ calls: 4, activations: 1 });
  });

  test.each([
    ["close", ({ daemon, agent }) => daemon.call("plan.close", { id: agent.plan.id })],
    ["cancel", ({ daemon, agent }) => daemon.call("plan.cancel", { id: agent.plan.id })],
    ["revoke", ({ daemon, agent }) => daemon.call("session.revoke", { id: agent.session.id })],
    ["SIGTERM", ({ daemon }) => daemon.stop().then(() => daemon.start())],
  ])("a tool is deactivated on %s", async (_, endIt) => {
    const scene = await setUp({ hooked: { code: HOOKED } });
    await scene.agent.submit("hooked");
    await endIt(scene);
    expect(await until(async () => (await scene.lines("tool.log"))[0])).toBe("deactivate after 1");
  });

  test("an idle tool is deactivated, and activated again", async () => {
    const { agent, lines } = await setUp(
      { hooked: { code: HOOKED } },
      { config: { idle_activation_s: 0.05 } },
    );
    await agent.submit("hooked");
    await until(async () => (await lines("tool.deactivated")).includes("idle"));
    expect(await lines("tool.log")).toEqual(["deactivate after 1"]);
    expect((await agent.submit("hooked")).output).toEqual({ calls: 1, activations: 1 });
  });

  test("a deactivate hook that never ends does not hold up its plan", async () => {
    const { agent } = await setUp({
      stuck: { code: "export const execute = () => 1; export function deactivate() { for (;;); }" },
    });
    await agent.submit("stuck");
    expect(await agent.call("plan.close", { id: agent.plan.id })).toMatchObject({ state: "closed" });
  });

  test("a failed activation fails its job, and is made afresh for the next", async () => {
    const code = `export function activate(ctx) { if (ctx.job.attempt === 1) throw Object.assign(new Error("not yet"), { retryable: true }); }
      export const execute = () => "fine";`;
    const { agent } = await setUp({ once: { code }, again: { code, idempotent: true } });
    expect((await agent.submit("once")).error).toMatchObject({
      code: "tool_error",
      message: expect.stringContaining("not yet"),
    });
    expect(await agent.submit("again")).toMatchObject({ state: "succeeded", attempts: 2 });
  });

  test.each(["loop", "loop in promises", "hang"])(
    "%s ends in a timeout, and the next call works",
    async (does) => {
      const { agent } = await setUp({ wild: { code: WILD, limits: { timeout_ms: 500 } } });
      expect(await agent.submit("wild", { does })).toMatchObject({
        state: "failed",
        attempts: 1,
        error: { code: "timeout" },
      });
      expect(await agent.submit("wild")).toMatchObject({ state: "succeeded" });
    },
  );

  test.each(["grow", "one huge array", "buffers", "wasm"])(
    "%s ends at the memory limit, and harms no other session",
    async (does) => {
      const wild = { code: WILD, limits: { memory_mb: 32 } };
      const { agent, newAgent, started } = await setUp({ wild }, { fresh: true });
      const neighbour = await newAgent();
      const nap = await neighbour.submit("wild", { does: "nap" }, { wait_ms: 0 });
      await started(nap);
      expect(await agent.submit("wild", { does })).toMatchObject({
        state: "failed",
        error: { code: "memory_limit" },
      });
      expect(await agent.submit("wild")).toMatchObject({ state: "succeeded" });
      expect(await neighbour.ended(nap)).toMatchObject({ state: "succeeded", attempts: 1 });
    },
  );

  test.each(["loop", "hang", "heed"])("a cancel ends %s, and the next call works", async (does) => {
    const { agent, started } = await setUp({ wild: { code: WILD } });
    await agent.submit("wild");
    const job = await agent.submit("wild", { does }, { wait_ms: 0 });
    await started(job);
    expect(await agent.call("job.cancel", { id: job.id })).toMatchObject({
      state: "cancelled",
      error: { code: "cancelled" },
    });
    // Only a tool that heeds its signal keeps its state.
    expect(await agent.submit("wild")).toMatchObject({ state: "succeeded", output: does === "heed" ? 2 : 1 });
  });

  test("cancelling the job that is activating a tool spares the one that waits for it", async () => {
    const code = `let calls = 0;
      export async function activate(ctx) {
        ctx.log("activating");
        if (calls++ === 0) await new Promise((_, reject) => ctx.signal.addEventListener("abort", () => reject(ctx.signal.reason)));
      }
      export const execute = () => "fine";`;
    const { agent, started } = await setUp({ slow: { code } });
    const [first, second] = await Promise.all([1, 2].map(() => agent.submit("slow", {}, { wait_ms: 0 })));
    await started(first);
    await agent.call("job.cancel", { id: first.id });
    expect(await agent.ended(second)).toMatchObject({ state: "succeeded", attempts: 1 });
  });

  test("cancelling one job spares the one beside it", async () => {
    const { agent, started } = await setUp({ wild: { code: WILD } });
    const [hung, nap] = await Promise.all(
      ["hang", "nap"].map((does) => agent.submit("wild", { does }, { wait_ms: 0 })),
    );
    await started(hung);
    await agent.call("job.cancel", { id: hung.id });
    expect(await agent.ended(nap)).toMatchObject({ state: "succeeded" });
  });

  test.each([
    ["read", "failed"],
    ["external", "unknown"],
  ])("a crashed host leaves a running %s job %s, and the next call works", async (effect, state) => {
    const { daemon, agent, started } = await setUp({ wild: { code: WILD, effect } });
    const job = await agent.submit("wild", { does: "hang" }, { wait_ms: 0 });
    await started(job);
    const { hosts } = await daemon.call("status");
    process.kill(hosts.find(({ activations }) => activations > 0).pid, "SIGKILL");
    expect(await agent.ended(job)).toMatchObject({ state, error: { code: "sandbox_crashed" } });
    expect(await agent.submit("wild")).toMatchObject({ state: "succeeded" });
  });

  test("a host that is stuck in a loop dies with its daemon", async () => {
    const { daemon, agent, started } = await setUp({ wild: { code: WILD } });
    await started(await agent.submit("wild", { does: "loop" }, { wait_ms: 0 }));
    // The harness waits for every host to be gone.
    expect(await daemon.stop("SIGKILL")).toBe("SIGKILL");
  });

  test("an error shows the tool's own file and line", async () => {
    const code = `import { explode } from "./lib/helper.ts";\n\nexport function execute(): void {\n  explode();\n}`;
    const helper = `interface Unused {}\n\nexport function explode(): never {\n  throw new Error("boom");\n}`;
    const { agent } = await setUp({ faulty: { code, files: { "lib/helper.ts": helper } } });
    expect((await agent.submit("faulty")).error).toEqual({
      code: "tool_error",
      message: "boom (at lib/helper.ts:4:9)",
      stack: expect.stringMatching(/^at explode \(lib\/helper\.ts:4:9\)\nat .*execute.* \(index\.ts:4:3\)$/),
    });
  });

  test("an output that cannot be kept is invalid_output", async () => {
    const code = `export function execute({ kind }) {
      const cycle = {}; cycle.self = cycle;
      let deep = []; for (let i = 0; i < 100; i++) deep = [deep];
      return { cycle, deep, bigint: 1n, huge: "x".repeat(5e6), wide: "é".repeat(3e6), wrong: 5 }[kind];
    }`;
    const { agent } = await setUp({ odd: { code, output: { type: ["string", "array"] } } });
    for (const kind of ["cycle", "deep", "bigint", "huge", "wide", "wrong", "nothing"]) {
      expect((await agent.submit("odd", { kind })).error?.code, kind).toBe("invalid_output");
    }
  });

  test("a job's ctx dies with the job", async () => {
    const code = `let old;
      export async function execute(_, ctx) {
        if (!old) return void (old = ctx);
        old.cost(5);
        old.log("from the grave");
        return old.fs.list().catch((error) => error.message);
      }`;
    const { agent, lines } = await setUp({ keeper: { code, grants: { workspace: "read" } } });
    await agent.submit("keeper");
    expect(await agent.submit("keeper")).toMatchObject({
      cost: 0,
      output: expect.stringContaining("after its job had ended"),
    });
    expect(await lines("job.log")).toEqual([]);
  });

  test("logs and progress reach the log, and a flood of either is cut off", async () => {
    const code = `export function execute(_, { log, progress }) {
      console.log("hello", { a: 1 });
      for (let i = 1; i <= 5000; i++) { log("line", i); progress(i, 5000); }
    }`;
    const { daemon, agent, lines } = await setUp({ chatty: { code } });
    await agent.submit("chatty");
    const logged = await lines("job.log");
    expect(logged.slice(0, 2)).toEqual(['hello {"a":1}', "line 1"]);
    expect(logged).toHaveLength(501);
    expect(logged.at(-1)).toMatch(/log limit/);
    const progress = (await daemon.events({ type: "job.progress" })).map(({ context }) => context.done);
    expect([progress[0], progress.at(-1)]).toEqual([1, 5000]);
    expect(progress.length).toBeLessThan(500);
  });

  test("top-level await works, and a promise that nobody awaits fails no job", async () => {
    const code = `const ready = await Promise.resolve("yes");
      export async function execute() {
        Promise.reject(new Error("ignored"));
        await new Promise((resolve) => setTimeout(resolve, 20));
        return ready;
      }`;
    const { agent } = await setUp({ modern: { code } });
    expect(await agent.submit("modern")).toMatchObject({ state: "succeeded", output: "yes" });
  });
});
