// P2: a reply whose usage is not whole has no bill, and so is charged its hold.
import { expect, test } from "vitest";
import { MESSAGES } from "../../../runtime/models/apis/anthropic.ts";
import { GENERATE_CONTENT } from "../../../runtime/models/apis/gemini.ts";
import { CHAT, RESPONSES } from "../../../runtime/models/apis/openai.ts";
import { PaidRequest } from "../../../runtime/models/paid-request.ts";
import { Prices } from "../../../runtime/models/prices.ts";
import { sseOf } from "../../support/provider.ts";

function tokensBilled(dialect, ...events) {
  const prices = new Prices({ model: { input: 3, output: 15 } });
  const body = Buffer.from('{"model":"model","stream":true}');
  const request = new PaidRequest(prices, dialect, "http://127.0.0.1", "/model:streamGenerateContent", body);
  request.meter.begin("text/event-stream");
  request.meter.push(Buffer.from(events.map(sseOf).join("")));
  return request.bill(true)?.tokens;
}

test("Anthropic's first count of output is never taken for the last", () => {
  const start = { type: "message_start", message: { usage: { input_tokens: 9, output_tokens: 1 } } };
  const ending = (usage) => tokensBilled(MESSAGES, start, { type: "message_delta", usage });
  expect(ending({ output_tokens: 500 })).toMatchObject({ input: 9, output: 500 });
  expect(ending({})).toBeUndefined();
  expect(ending({ output_tokens: null })).toBeUndefined();
  expect(ending({ output_tokens: 500, cache_read_input_tokens: "many" })).toBeUndefined();
});

test("Gemini's usage counts only if it names the input, and no output follows it", () => {
  const first = { candidates: [{}], usageMetadata: { promptTokenCount: 9 } };
  const ending = (usageMetadata, ...later) =>
    tokensBilled(
      GENERATE_CONTENT,
      first,
      { candidates: [{ finishReason: "STOP" }], usageMetadata },
      ...later,
    );
  const usage = { promptTokenCount: 9, candidatesTokenCount: 500 };
  expect(ending(usage, { usageMetadata: {} })).toMatchObject({ input: 9, output: 500 });
  expect(ending(undefined, { usageMetadata: usage })).toMatchObject({ input: 9, output: 500 });
  expect(ending(undefined)).toBeUndefined();
  expect(ending({})).toBeUndefined();
  expect(ending({ ...usage, candidatesTokenCount: "500" })).toBeUndefined();
});

test("an object in place of a count or a name does not break a reply off", () => {
  const odd = { toString: 1, valueOf: 1 };
  const grounded = { groundingMetadata: { webSearchQueries: ["a"] } };
  expect(tokensBilled(CHAT, { usage: { total_tokens: odd } })).toBeUndefined();
  expect(tokensBilled(RESPONSES, JSON.stringify({ type: odd }))).toBeUndefined();
  expect(tokensBilled(GENERATE_CONTENT, { modelVersion: odd, candidates: [grounded] })).toBeUndefined();
});
