// The providers' own SDKs through the proxy, and what their replies are charged.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { PROVIDER_KEY } from "../../support/provider.ts";
import { startProxy } from "./proxy.ts";

const PROMPT = "a prompt that is never stored";
const messages = [{ role: "user", content: PROMPT }];
const model = "priced";

const joined = async (stream, textOf) => (await Array.fromAsync(await stream, textOf)).join("");

/** Each call resolves with the reply's text. */
function callsOf(urlOf, apiKey) {
  const anthropic = new Anthropic({ apiKey, baseURL: urlOf("anthropic"), maxRetries: 0 });
  const openai = new OpenAI({ apiKey, baseURL: urlOf("openai/v1"), maxRetries: 0 });
  const gemini = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: urlOf("gemini") } });
  const chat = openai.chat.completions;
  const paid = [
    async () => (await anthropic.messages.create({ model, max_tokens: 100, messages })).content[0].text,
    () => anthropic.messages.stream({ model, max_tokens: 100, messages }).finalText(),
    async () => (await chat.create({ model, messages })).choices[0].message.content,
    // This would throw at a chunk of usage, which has no choice.
    () => joined(chat.create({ model, messages, stream: true }), (it) => it.choices[0].delta.content),
    async () => (await openai.responses.create({ model, input: PROMPT })).output_text,
    () => joined(openai.responses.create({ model, input: PROMPT, stream: true }), (it) => it.delta),
    async () => (await gemini.models.generateContent({ model, contents: PROMPT })).text,
    () => joined(gemini.models.generateContentStream({ model, contents: PROMPT }), (it) => it.text),
  ];
  const free = [
    () => anthropic.messages.countTokens({ model, messages }),
    () => anthropic.models.list(),
    () => openai.responses.inputTokens.count({ model, input: PROMPT }),
    () => openai.models.list(),
    () => gemini.models.countTokens({ model, contents: PROMPT }),
    () => gemini.models.list(),
  ];
  return { paid, free };
}

test("the official SDKs work through the proxy, streamed and not, and read its refusals", async () => {
  const { daemon, provider, urlOf, agent } = await startProxy();
  const rich = await agent({ max_cost: 5 });
  const { paid, free } = callsOf(urlOf, rich.session.token);
  for (const [index, call] of paid.entries()) {
    expect(await call()).toBe("Hello.");
    expect(await rich.money()).toMatchObject({ spent: (105 * (index + 1)) / 1e6, held: 0 });
  }
  for (const call of free) await call();
  expect(await rich.jobs()).toHaveLength(paid.length);
  expect(provider.turns).toHaveLength(paid.length + free.length);
  for (const { url, headers } of provider.turns) {
    expect(headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization).toContain(
      PROVIDER_KEY,
    );
    expect(url + JSON.stringify(headers)).not.toContain(rich.session.token);
  }
  const job = await rich.call("job.get", { id: (await rich.jobs())[0].id });
  expect(job).toMatchObject({ tool: "model.gemini", output: { tokens: { input: 10, output: 5 } } });
  expect(JSON.stringify([job, await daemon.events()]) + daemon.output).not.toMatch(
    /never stored|Hello|dummy-key/,
  );

  const poor = await agent({ max_cost: 0 });
  for (const call of callsOf(urlOf, poor.session.token).paid)
    await expect(call()).rejects.toMatchObject({
      status: 402,
      message: expect.stringContaining("session.max_cost"),
    });
  for (const call of callsOf(urlOf, "wrong").paid)
    await expect(call()).rejects.toMatchObject({
      status: 401,
      message: expect.stringContaining("not known"),
    });
  expect(provider.turns).toHaveLength(paid.length + free.length);
});

const SONNET = "claude-sonnet-4-5";
const thousands = (input, output) => ({ input_tokens: input * 1000, output_tokens: output * 1000 });
const SEARCH = { type: "web_search_call", action: { type: "search" } };

/** The route, the model, its usage, and the bill by the provider's list of prices. */
// biome-ignore format: one reply to a line
const BILLS = [
  ["messages", SONNET, { ...thousands(1, 2), cache_read_input_tokens: 10_000, cache_creation_input_tokens: 4000 }, 0.003 + 0.03 + 0.003 + 0.015],
  ["messages", SONNET, { ...thousands(0, 0), cache_creation_input_tokens: 1000, cache_creation: { ephemeral_1h_input_tokens: 1000 } }, 0.006],
  ["messages", SONNET, { ...thousands(300, 1), server_tool_use: { web_search_requests: 2 } }, 1.8 + 0.0225 + 0.02],
  ["messages", SONNET, { ...thousands(1, 1), iterations: [{ type: "compaction", ...thousands(100, 2) }, { type: "advisor_message", model: "claude-opus-4-5", ...thousands(1, 1) }, { type: "message", ...thousands(1, 1) }] }, 0.018 + 0.33 + 0.03],
  ["messages", "claude-haiku-4-5", { ...thousands(1, 1), cache_read_input_tokens: 1000 }, 0.007 + 0.009 + 0.008],
  ["chat", "gpt-4o", { prompt_tokens: 3000, prompt_tokens_details: { cached_tokens: 2000 }, completion_tokens: 1000 }, 0.0025 + 0.0025 + 0.01],
  ["chat", "priced", { prompt_tokens: 1000, completion_tokens: 100, total_tokens: 2000, completion_tokens_details: { reasoning_tokens: 900 } }, 0.018],
  ["responses", "gpt-5", { ...thousands(2, 1), input_tokens_details: { cached_tokens: 1000 }, output_tokens_details: { reasoning_tokens: 900 } }, 0.00125 + 0.000125 + 0.01 + 0.01, [SEARCH, { ...SEARCH, action: { type: "open_page" } }]],
  ["gemini", "gemini-2.5-pro", { promptTokenCount: 2000, cachedContentTokenCount: 1000, candidatesTokenCount: 100, thoughtsTokenCount: 900 }, 0.00125 + 0.000125 + 0.01],
];

test("a reply is charged by the table, or by the config, with its caches, tiers, thoughts and fees", async () => {
  const model_prices = { "claude-haiku-4-5": { input: 7, output: 9, cache_read: 8 } };
  const { provider, agent } = await startProxy({ config: { model_prices } });
  const { ask, post, jobs } = await agent();
  const lastCost = async () => (await jobs())[0].cost;
  for (const [route, model, raw, usd, items] of BILLS) {
    provider.script = (turn) => turn.answer({ usage: { raw }, items });
    for (const stream of [false, true]) {
      await ask(route, { model, limit: 100, stream });
      expect(await lastCost(), JSON.stringify(raw)).toBeCloseTo(usd, 6);
    }
  }
  const array = await (await post("gemini/v1beta/models/gemini-2.5-pro:streamGenerateContent", {})).json();
  expect([array.length, await lastCost()]).toEqual([2, 0.011375]);

  provider.script = (turn) => turn.answer({ model: "gpt-4o-mini", usage: { input: 1e6, output: 0 } });
  await ask("chat", { model: "gpt-4o" });
  expect(await lastCost()).toBe(0.15);
});
