// OpenTelemetry traces, as a receiver on loopback gets them.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpClient } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { wrapStandIn } from "../agents/stand-in.ts";
import { startWithManualClock } from "../limits/manual-clock.ts";
import { startProxy } from "../models/proxy.ts";
import { startReceiver } from "./receiver.ts";

const [INTERNAL, SERVER, CLIENT, ERROR] = [1, 2, 3, 2];
const [TRACE, CALLER] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const traceparent = `00-${TRACE}-${CALLER}-01`;
const JOINED = { trace: TRACE, parent: CALLER };
const PRIVATE = "private-words";

const tools = {
  echo: tool({ cost: 0.25 }),
  leaky: { code: "export function execute({ text }, ctx) { ctx.log(text); throw new Error(text); }" },
  strict: tool({ input: { type: "object", additionalProperties: false } }),
  "model.lookalike": tool(),
};
const jobsIn = (spans) => spans.map(({ attributes }) => attributes["toolward.job.id"]);

test("each job and model request has a span in its caller's trace, with nothing of an input or an output", async () => {
  const receiver = await startReceiver();
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `${receiver.url}/`,
    OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20dummy",
    OTEL_RESOURCE_ATTRIBUTES: "deployment.environment.name=test",
  };
  const { daemon, provider, agent: newAgent } = await startProxy({ env, tools });
  const agent = await newAgent();
  const newest = async () => (await daemon.call("job.list", { limit: 1 })).jobs[0];

  const plain = await agent.submit(
    "echo",
    { text: PRIVATE },
    { traceparent, tracestate: "a=1", step: PRIVATE },
  );
  const code = `await tools.call("echo", {}); return "${PRIVATE}"`;
  const script = await agent.submit("code.run", { code });
  const nested = await newest();
  const failed = await agent.submit("leaky", { text: PRIVATE });
  const denied = await agent.submit("strict", { [PRIVATE]: 1 });
  const unknown = await agent.submit("nothing");
  await agent.submit("model.lookalike", { model: PRIVATE });
  await agent.submit("model.openai", { model: PRIVATE });
  const unsampled = await agent.submit("code.run", { code }, { traceparent: `00-${TRACE}-${CALLER}-00` });
  const unsampledChild = await newest();

  const bad = [
    5,
    "",
    traceparent.toUpperCase(),
    `${traceparent}-x`,
    `ff${traceparent.slice(2)}`,
    traceparent.replace(CALLER, "0".repeat(16)),
  ];
  const unjoined = await Promise.all(bad.map((value) => agent.submit("echo", {}, { traceparent: value })));
  const later = await agent.submit("echo", {}, { traceparent: `01${traceparent.slice(2)}-more` });

  const usage = {
    input_tokens: 10,
    output_tokens: 7,
    cache_read_input_tokens: 20,
    cache_creation_input_tokens: 30,
  };
  provider.script = (turn) => turn.answer({ text: PRIVATE, usage: { raw: usage } });
  const body = { messages: [{ role: "user", content: PRIVATE }] };
  await agent.ask("messages", { limit: 50, stream: true, body, headers: { traceparent } });
  const request = await newest();

  const overMcp = [];
  for (const [kind, via] of [
    ["1.x", agent.session],
    ["2026", agent.session],
    ["2.x", { cwd: scratch(), args: ["--profile", "auto"] }],
  ]) {
    const { client } = await mcpClient(daemon, kind, via);
    await client.callTool({ name: "echo", arguments: { text: PRIVATE }, _meta: { traceparent } });
    overMcp.push(await newest());
  }
  const { client } = await mcpClient(daemon, "2.x", { token: agent.session.token, headers: { traceparent } });
  await client.callTool({ name: "echo", _meta: { traceparent: "bad" } });
  overMcp.push(await newest());

  const wrapped = await wrapStandIn(daemon, scratch(), ["--profile", "auto", "--", "codex"]);
  await wrapped.shell(`export TRACEPARENT=${traceparent}`);
  expect(await wrapped.use("Bash", { command: PRIVATE })).toBe("allowed");
  const hooked = await newest();
  await wrapped.end();

  const { spanOf } = receiver;
  expect(await spanOf(hooked)).toMatchObject({ ...JOINED, name: "execute_tool agent.Bash" });
  expect(await spanOf(plain)).toEqual({
    ...JOINED,
    id: expect.stringMatching(/^[\da-f]{16}$/),
    state: "a=1",
    name: "execute_tool echo",
    kind: INTERNAL,
    times: [plain.created_at, plain.ended_at].map(Date.parse),
    status: 0,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "echo",
      "toolward.session.id": agent.session.id,
      "toolward.plan.id": agent.plan.id,
      "toolward.job.id": plain.id,
      "toolward.job.state": "succeeded",
      "toolward.job.attempts": 1,
      "toolward.job.cost_usd": 0.25,
    },
    resource: expect.objectContaining({ "service.name": "toolward", "deployment.environment.name": "test" }),
  });
  const root = await spanOf(script);
  expect(root.parent).toBeUndefined();
  expect(await spanOf(nested)).toMatchObject({ trace: root.trace, parent: root.id });
  expect(await spanOf(failed)).toMatchObject({ status: ERROR, attributes: { "error.type": "tool_error" } });
  expect((await spanOf(denied)).attributes).toMatchObject({
    "error.type": "invalid_input",
    "toolward.job.state": "denied",
  });
  expect((await spanOf(unknown)).name).toBe("execute_tool");
  expect(jobsIn(receiver.spans).filter((id) => [unsampled.id, unsampledChild.id].includes(id))).toEqual([]);
  for (const job of unjoined)
    expect([job.state, (await spanOf(job)).parent]).toEqual(["succeeded", undefined]);
  expect(await spanOf(later)).toMatchObject(JOINED);
  expect(await spanOf(request)).toMatchObject({
    ...JOINED,
    name: "chat flat",
    kind: CLIENT,
    attributes: {
      "gen_ai.provider.name": "anthropic",
      "gen_ai.request.model": "flat",
      "gen_ai.request.max_tokens": 50,
      "gen_ai.request.stream": true,
      "gen_ai.usage.input_tokens": 60,
      "gen_ai.usage.output_tokens": 7,
      "gen_ai.usage.cache_read.input_tokens": 20,
      "gen_ai.usage.cache_write.input_tokens": 30,
      "server.address": "127.0.0.1",
      "toolward.job.cost_usd": 0.007,
    },
  });
  for (const job of overMcp) {
    const attributes = { "mcp.method.name": "tools/call", "jsonrpc.request.id": expect.any(String) };
    expect(await spanOf(job)).toMatchObject({ ...JOINED, name: "tools/call echo", kind: SERVER, attributes });
  }
  expect(receiver.requests[0].headers).toMatchObject({
    authorization: "Bearer dummy",
    "content-type": "application/x-protobuf",
  });
  expect(receiver.text).not.toContain(PRIVATE);
});

test("the variables choose the encoding and the sample, and turn traces off", async () => {
  const receiver = await startReceiver();
  const daemon = await startDaemon({
    tools,
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `${receiver.url}/unused`,
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${receiver.url}/own/path`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
      OTEL_SERVICE_NAME: "night-shift",
      OTEL_TRACES_SAMPLER: "traceidratio",
      OTEL_TRACES_SAMPLER_ARG: "0.5",
    },
  });
  const agent = await daemon.agent();
  const inTrace = (id) =>
    agent.submit("echo", {}, { traceparent: `00-${id.padStart(32, "0")}-${CALLER}-00` });
  await inTrace("ffffffff");
  const sampled = await inTrace("1");
  // A daemon that stops sends what is left.
  await daemon.stop();
  expect(jobsIn(receiver.spans)).toEqual([sampled.id]);
  expect(receiver.spans[0].resource["service.name"]).toBe("night-shift");
  expect(receiver.requests.map(({ url }) => url)).toEqual(["/own/path"]);

  const on = daemon.env;
  daemon.env = { ...on, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" };
  await daemon.start();
  await inTrace("2");
  await daemon.stop();
  expect(daemon.output).toContain("OTEL_EXPORTER_OTLP_PROTOCOL is");
  // What ended while traces were off is not sent later.
  daemon.env = on;
  await daemon.start();
  const last = await inTrace("3");
  await receiver.spanOf(last);
  expect(jobsIn(receiver.spans)).toEqual([sampled.id, last.id]);
});

test("a collector that fails delays no job, and gets the spans later in batches, also after a crash", async () => {
  const receiver = await startReceiver();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_EXPORTER_OTLP_TIMEOUT: "600000" };
  const daemon = await startDaemon({ env, tools });
  const agent = await daemon.agent({ profile: "full-auto" });
  receiver.status = 400;
  await agent.submit("echo");
  await until(() => daemon.output.includes("which are dropped"));

  receiver.status = 0;
  const jobs = [await agent.submit("echo", {}, { traceparent })];
  await until(() => receiver.batches.length === 2);
  const more = Array.from({ length: LIMITS.trace_batch_spans + 10 }, () => agent.submit("nothing"));
  jobs.push(...(await Promise.all(more)));
  expect(receiver.batches).toHaveLength(2);
  // The stop does not wait for that answer.
  const stopped = daemon.stop();
  await expect.poll(() => daemon.isRunning).toBe(false);
  expect(await stopped).toBe(0);

  receiver.status = 503;
  await daemon.start();
  await until(() => daemon.output.includes("will be sent again"));
  receiver.status = 200;
  await daemon.crashAndRestart();
  await receiver.spanOf(jobs.at(-1));
  expect([...new Set(jobsIn(receiver.spans))]).toEqual(jobs.map(({ id }) => id));
  expect(receiver.spans[0]).toEqual(receiver.batches[1][0]);
  expect(Math.max(...receiver.batches.map(({ length }) => length))).toBe(LIMITS.trace_batch_spans);
});

test("the wait before spans are sent again stops growing", async () => {
  const receiver = Object.assign(await startReceiver(), { status: 503 });
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url };
  const { daemon, skip } = await startWithManualClock({ env });
  const job = await (await daemon.agent()).submit("nothing");
  // By the sixth failure, a wait that went on doubling from one second would be past the limit.
  for (let failures = 2; failures <= 6; failures++) {
    await until(() => daemon.output.split("will be sent again").length > failures);
    if (failures === 6) receiver.status = 200;
    await skip(LIMITS.trace_backoff_ms);
  }
  await expect.poll(() => jobsIn(receiver.spans)).toEqual([job.id]);
});
