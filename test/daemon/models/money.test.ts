// What is held for a request, how its limit follows the wallet, and what a reply that goes wrong costs.
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";
import { startWithManualClock } from "../limits/manual-clock.ts";
import { limitIn, ROUTES, startProxy, whole } from "./proxy.ts";

const routes = Object.keys(ROUTES);
const useAll = (turn) => turn.answer({ usage: { input: 0, output: limitIn(turn) } });
const untilQueued = (agent) => until(async () => (await agent.jobs())[0].state === "queued");

test("40 requests at once never pass a cap, and each is answered or told that the money is spent", async () => {
  const { daemon, provider, agent } = await startProxy({ config: { max_daily_cost: 3.5 } });
  provider.script = useAll;
  const wallets = [{ max_cost: 1.05 }, { guardrails: { tool_budget: 1.05 } }, {}];
  for (const [index, wallet] of wallets.entries()) {
    const { ask, money } = await agent(wallet);
    const answers = await times(40, (n) => ask(routes[n % 4], { limit: 100, stream: n % 3 === 0 }));
    const [spent, answered] = index < 2 ? [1.05, 11] : [1.4, 14];
    expect(await money()).toMatchObject({ spent, held: 0 });
    expect(answers.map(({ status }) => status).sort()).toEqual([
      ...Array(answered).fill(200),
      ...Array(40 - answered).fill(402),
    ]);
  }
  expect(provider.turns).toHaveLength(36);
  expect(await daemon.events({ type: "cost.overrun" })).toEqual([]);
  expect(await daemon.call("policy.replay", { profile: "auto" })).toMatchObject({ differences: [] });
});

test("the output limit is lowered or put in only where the wallet cannot pay for it", async () => {
  const model_prices = { short: { input: 0, output: 1000, max_output_tokens: 400 } };
  const { daemon, provider, agent } = await startProxy({ config: { model_prices } });
  provider.script = (turn) => turn.answer({ usage: { input: 0, output: 0 } });
  const [small, large, tiny] = await times(3, (n) => agent({ max_cost: [0.5, 100, 0.015][n] }));
  const sent = async ({ ask }, route, request) => {
    const { status, text } = await ask(route, request);
    expect(status, text).toBe(200);
    return provider.turns.at(-1);
  };
  for (const route of routes) {
    const limits = [];
    for (const limit of [499, 501, undefined]) limits.push(limitIn(await sent(small, route, { limit })));
    expect(limits).toEqual([499, 500, 500]);
    expect(limitIn(await sent(small, route, { model: "short" }))).toBeUndefined();
    expect((await tiny.ask(route, { limit: 100 })).status).toBe(402);
  }
  expect(limitIn(await sent(large, "responses"))).toBe(50_000);
  expect(limitIn(await sent(small, "chat", { model: "gpt-4o" }))).toBeUndefined();
  expect(limitIn(await sent(small, "chat", { body: { n: 4 } }))).toBe(125);
  const generation_config = { candidate_count: "2", max_output_tokens: "900" };
  const snake = await sent(small, "gemini", { body: { generationConfig: undefined, generation_config } });
  expect(snake.body).toEqual({ generation_config: { candidate_count: "2", max_output_tokens: 250 } });

  const thinking = { limit: 32_000, body: { thinking: { type: "enabled", budget_tokens: 31_999 } } };
  const { body } = await sent(await agent({ max_cost: 3 }), "messages", thinking);
  expect([body.max_tokens, body.thinking.budget_tokens]).toEqual([3000, 1500]);
  expect((await small.ask("messages", thinking)).status).toBe(402);

  const exact = '{ "model": "flat", "max_tokens": 1, "seed": 18446744073709551615 }';
  await whole(small.post("openai/v1/chat/completions", exact));
  expect(provider.turns.at(-1).text).toBe(exact);

  const holdOf = async (model, content, more = {}) => {
    await sent(large, "messages", { model, limit: 0, body: { messages: [{ content }], ...more } });
    return (await daemon.events({ type: "job.admitted" })).at(-1).context.cost;
  };
  const words = "so ".repeat(100_000);
  const sonnet = "claude-sonnet-4-5";
  expect(await holdOf(sonnet, words)).toBeCloseTo(0.375, 2);
  expect(await holdOf(sonnet, words, { cache_control: { ttl: "1h" } })).toBeCloseTo(0.6, 2);
  expect(await holdOf(sonnet, words.repeat(3))).toBeCloseTo(2.25, 2);
  expect(await holdOf(sonnet, "", { tools: [{ type: "web_search_20250305" }] })).toBeCloseTo(0.4777, 3);
  const data = "A".repeat(3e5);
  const source = { type: "base64", media_type: "image/png", data };
  expect(await holdOf("priced", [{ source }])).toBeCloseTo(0.315, 2);
  // The model reads these as text.
  expect(await holdOf("priced", [{ source: { type: "text", data } }])).toBeCloseTo(0.3, 2);
  expect(await holdOf("priced", [{ type: "tool_use", input: { source } }])).toBeCloseTo(0.3, 2);

  provider.script = (turn) => turn.answer({ usage: { input: 1e6, output: 0 } });
  await sent(large, "chat", { model: "priced", limit: 1 });
  expect(await daemon.events({ type: "cost.overrun" })).toMatchObject([{ context: { reported: 3 } }]);
});

test("under a cap a model without a price is refused, and the clients' default models have one", async () => {
  const { daemon, provider, agent } = await startProxy();
  const [capped, uncapped] = [await agent({ max_cost: 5 }), await agent()];
  const { status, text } = await capped.ask("chat", { model: "mine" });
  expect([status, JSON.parse(text).error?.message]).toEqual([
    400,
    expect.stringContaining('model_prices: { "mine": { input:'),
  ]);
  const fast = await capped.ask("messages", { model: "claude-opus-4-6", body: { speed: "fast" } });
  expect(fast.text).toContain("claude-opus-4-6:fast");
  expect(provider.turns).toEqual([]);

  await uncapped.ask("chat", { model: "mine" });
  const { models } = await uncapped.call("cost.report", { by: "model" });
  expect(models).toMatchObject([{ model: "mine", requests: 1, spent: 0 }]);

  for (const model of [
    "claude-opus-5-6",
    "gpt-6.3-astra",
    "gpt-6.3-astra",
    "gemini-3.1-pro-preview-customtools",
  ])
    expect((await capped.ask("chat", { model })).status, model).toBe(200);
  expect((await capped.jobs()).filter(({ cost }) => cost > 0)).toHaveLength(4);
  expect(await daemon.events({ type: "cost.assumed" })).toMatchObject([
    { context: { priced_as: "gpt-6-astra" } },
  ]);
});

test("a request waits for money that is only held, for a while", async () => {
  const { daemon, skip, agent, held } = await startProxy({
    start: startWithManualClock,
    holdsFromMs: 40_000,
    tools: { echo: tool() },
  });
  const one = await agent({ max_cost: 1 });
  const first = await held(() => one.ask("responses"));
  const late = one.ask("messages", { limit: 100 });
  await untilQueued(one);
  expect((await one.submit("echo")).state).toBe("succeeded");
  await skip(LIMITS.model_money_wait_ms - 1);
  expect((await daemon.call("status")).jobs.queued).toBe(1);
  await skip(1);
  expect((await daemon.call("status")).jobs.queued).toBe(0);
  expect(await late).toMatchObject({ status: 503, text: expect.stringContaining("held for other requests") });

  const waiting = one.ask("messages", { limit: 100 });
  await untilQueued(one);
  first.turn.answer();
  expect([(await first.pending).status, (await waiting).status]).toEqual([200, 200]);
});

test("a stream that breaks without its usage is charged its hold, and flagged", async () => {
  const { daemon, provider, agent, held } = await startProxy();
  const { ask, open, money, jobs, call } = await agent();
  const stream = { limit: 100, stream: true };
  let breaks = 0;
  const expectHoldCharged = async (state) => {
    await until(async () => (await money()).held === 0);
    expect((await jobs())[0]).toMatchObject({ state, cost: 0.1 });
    expect(await daemon.events({ type: "cost.unmetered" })).toHaveLength(++breaks);
  };
  const begun = async (route) => {
    const { turn, pending } = await held(() => open(route, stream));
    turn.write(turn.eventsOf().slice(0, 1));
    const reader = (await pending).body.getReader();
    // The event arrives while the reply is still open.
    expect(`${Buffer.from((await reader.read()).value)}`).toContain("data: ");
    return { turn, reader };
  };
  for (const route of routes) {
    const broken = await begun(route);
    broken.turn.response.destroy();
    await expect(broken.reader.read()).rejects.toThrow();
    await expectHoldCharged("failed");
  }

  const left = await begun("messages");
  await left.reader.cancel();
  await expect.poll(() => left.turn.response.destroyed, { timeout: 15_000 }).toBe(true);
  await expectHoldCharged("cancelled");

  for (const route of ["messages", "gemini"]) {
    (await begun(route)).turn.response.end();
    await expectHoldCharged("succeeded");
  }

  provider.script = (turn) => {
    turn.write(turn.eventsOf());
    turn.response.end();
  };
  await ask("gemini", {
    stream: true,
    body: { generationConfig: { candidateCount: 2, maxOutputTokens: 50 } },
  });
  await expectHoldCharged("succeeded");

  provider.script = (turn) => turn.response.destroy();
  expect((await ask("chat", stream)).status).toBe(502);
  await expectHoldCharged("failed");

  const cancelled = await begun("chat");
  await call("job.cancel", { id: (await jobs())[0].id });
  await expect(cancelled.reader.read()).rejects.toThrow();
  await expectHoldCharged("cancelled");

  const done = await begun("responses");
  done.turn.write(done.turn.eventsOf().slice(-1));
  await done.reader.read();
  await done.reader.cancel();
  await until(async () => (await money()).held === 0);
  expect((await jobs())[0]).toMatchObject({ state: "succeeded", cost: 0.005 });

  await begun("gemini");
  await daemon.crashAndRestart();
  await expectHoldCharged("failed");
  expect((await call("cost.report", { by: "model" })).models).toMatchObject([
    { requests: breaks + 1, unmetered: breaks },
  ]);
});

test("a reply whose client has hung up is read on for its usage, for a while", async () => {
  const { skip, agent, held } = await startProxy({
    start: startWithManualClock,
    holdsFromMs: LIMITS.model_read_on_ms,
  });
  const { open, jobs } = await agent();
  const hungUp = async () => {
    const { turn, pending } = await held(() => open("messages", { limit: 100, stream: true }));
    turn.write(turn.eventsOf().slice(0, 1));
    const pings = setInterval(() => turn.write([{ type: "ping" }]), 50);
    onTestFinished(() => clearInterval(pings));
    await (await pending).body.cancel();
    // Each is a round trip, by the end of which the daemon has seen the socket close.
    await skip(0);
    await skip(LIMITS.model_read_on_ms - 1);
    return { turn, pings };
  };
  const lastJob = async () => (await jobs())[0];

  const { turn, pings } = await hungUp();
  clearInterval(pings);
  turn.answer();
  await expect.poll(lastJob).toMatchObject({ state: "succeeded", cost: 0.005 });

  await hungUp();
  await skip(1);
  await expect.poll(lastJob).toMatchObject({ state: "cancelled", cost: 0.1 });
});

test("a provider's refusal reaches the client as it was sent, costs nothing, and is no step, retry or failure of the agent's", async () => {
  const models = () => ({ down: { api: "openai", url: "http://127.0.0.1:1" } });
  const tools = { fail: { code: "export const execute = () => { throw new Error('no'); };" } };
  const { daemon, provider, agent } = await startProxy({ config: { models }, tools });
  const { ask, post, money, submit } = await agent({
    profile: {
      safety: { max_retries_per_step: 0 },
      guards: { max_consecutive_failures: 2, max_tool_calls_per_step: 1 },
    },
    guardrails: { max_steps: 2 },
  });
  await submit("fail", { n: 1 });
  for (const status of [429, 429, 529]) {
    provider.script = ({ response }) =>
      response.writeHead(status, { "retry-after": "7", "x-should-retry": "true" }).end('{ "slow": "down" }');
    const refusal = await ask("messages", { limit: 100 });
    expect(refusal).toMatchObject({ status, text: '{ "slow": "down" }' });
    expect(Object.fromEntries(refusal.headers)).toMatchObject({
      "retry-after": "7",
      "x-should-retry": "true",
    });
  }
  const failed = {
    type: "response.failed",
    response: { error: { code: "context_length_exceeded" }, usage: null },
  };
  provider.script = (turn) => {
    turn.write([turn.eventsOf()[0], failed]);
    turn.response.end();
  };
  expect((await ask("responses", { stream: true })).text).toContain("context_length_exceeded");
  const down = await whole(post("down/chat/completions", { model: "flat" }));
  expect(down).toMatchObject({ status: 502, text: expect.stringContaining("could not be reached") });
  expect(await money()).toMatchObject({ spent: 0, steps: 1 });
  expect(await daemon.events({ type: "cost.unmetered" })).toEqual([]);

  provider.script = (turn) => turn.answer();
  expect((await ask("chat")).status).toBe(200);
  await submit("fail", { n: 2 });
  expect(await ask("chat")).toMatchObject({ status: 403, text: expect.stringContaining("breaker_open") });
});
