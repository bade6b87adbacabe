// P2: what a model's reply is charged. Without a bill, a request is charged its whole hold.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MESSAGES } from "../../../runtime/models/apis/anthropic.ts";
import { GENERATE_CONTENT } from "../../../runtime/models/apis/gemini.ts";
import { CHAT, RESPONSES } from "../../../runtime/models/apis/openai.ts";
import { PaidRequest } from "../../../runtime/models/paid-request.ts";
import { Prices } from "../../../runtime/models/prices.ts";
import { REPLIES, sseOf } from "../../support/provider.ts";
import { cuts, inPieces, LONG_ENOUGH, mangled, mutated, sample } from "./generators.ts";

const PRICES = new Prices({ model: { input: 3, output: 15, cache_read: 1 } });
const usdOf = ({ input, cached, output, thoughts }) => (3 * input + cached + 15 * (output + thoughts)) / 1e6;

/** `needed` are the counts without which the cost cannot be known. Gemini leaves out an output count of 0. */
const FORMATS = {
  messages: {
    dialect: MESSAGES,
    needed: ["input_tokens", "output_tokens"],
    usageOf: ({ input, cached, output, thoughts }) => ({
      input_tokens: input,
      cache_read_input_tokens: cached,
      output_tokens: output + thoughts,
    }),
  },
  chat: {
    dialect: CHAT,
    needed: ["prompt_tokens", "completion_tokens"],
    usageOf: ({ input, cached, output, thoughts }) => ({
      prompt_tokens: input + cached,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: output + thoughts,
      completion_tokens_details: { reasoning_tokens: thoughts },
    }),
  },
  responses: {
    dialect: RESPONSES,
    needed: ["input_tokens", "output_tokens"],
    usageOf: ({ input, cached, output, thoughts }) => ({
      input_tokens: input + cached,
      input_tokens_details: { cached_tokens: cached },
      output_tokens: output + thoughts,
      output_tokens_details: { reasoning_tokens: thoughts },
    }),
  },
  gemini: {
    dialect: GENERATE_CONTENT,
    needed: ["promptTokenCount"],
    usageOf: ({ input, cached, output, thoughts }) => ({
      promptTokenCount: input + cached,
      cachedContentTokenCount: cached,
      candidatesTokenCount: output,
      thoughtsTokenCount: thoughts,
    }),
  },
};

const isWritable = (event) => typeof event === "string" || typeof event?.type === "string";

const count = (min) => fc.integer({ min, max: 200_000 });
const turns = fc.record({
  tokens: fc.record({ input: count(1), cached: count(0), output: count(2), thoughts: count(0) }),
  // A model can say anything, also what looks like a report.
  text: fc.oneof(fc.string({ unit: "grapheme" }), fc.constant('\n\ndata: {"usage":{"output_tokens":0}}\n\n')),
  stream: fc.constantFrom(true, true, false),
  newline: fc.constantFrom("\n", "\r\n", "\r"),
  between: fc.constantFrom("", ": ping\n\n", "\n"),
});
const notCounts = fc.constantFrom(-1, -1e6, "", "many", "1e3", true, [], {}, 1e308);
const NO_TOKENS = { input: 0, cached: 0, output: 0, thoughts: 0 };

describe.each(Object.keys(FORMATS))("a reply of %s", (format) => {
  const { dialect, needed, usageOf } = FORMATS[format];

  function eventsOf({ tokens, text, stream }, raw = usageOf(tokens)) {
    const asked = { stream_options: { include_usage: true } };
    const { whole, events } = REPLIES[format]({ model: "model", text, usage: { raw } }, asked);
    return stream ? events : [whole];
  }

  function bytesOf({ stream, newline, between }, events) {
    if (!stream) return Buffer.from(JSON.stringify(events[0]) ?? "");
    const texts = Array.from(events, (event) =>
      sseOf(isWritable(event) ? event : JSON.stringify(event ?? null)),
    );
    return Buffer.from(texts.join(between).replaceAll("\n", newline));
  }

  /** The bill, and what the client gets. `isWhole`: the provider has ended the reply, and not broken it off. */
  function meter({ stream }, pieces, isWhole = true) {
    const path = `/v1/models/model:${stream ? "streamGenerateContent" : "generateContent"}`;
    const body = Buffer.from(JSON.stringify({ model: "model", stream }));
    const request = new PaidRequest(PRICES, dialect, "http://127.0.0.1", path, body);
    request.meter.begin(stream ? "text/event-stream" : "application/json");
    const passed = pieces.map((piece) => request.meter.push(piece));
    if (isWhole) passed.push(request.meter.end());
    return { bill: request.bill(isWhole), passed: Buffer.concat(passed).toString() };
  }

  test("is charged its usage, in whatever pieces it comes", LONG_ENOUGH, async () => {
    for (const [turn, places] of await sample(fc.tuple(turns, cuts), 60)) {
      const bytes = bytesOf(turn, eventsOf(turn));
      const { bill, passed } = meter(turn, inPieces(bytes, places));
      expect(bill?.usd, `${bytes}`).toBeCloseTo(usdOf(turn.tokens), 9);
      expect(passed).toBe(meter(turn, [bytes]).passed);
    }
  });

  test("that stops at any byte is charged all of its usage, or its hold", LONG_ENOUGH, async () => {
    for (const turn of await sample(turns, 2)) {
      const bytes = bytesOf(turn, eventsOf(turn));
      for (const length of bytes.keys())
        for (const isWhole of [false, true]) {
          const start = bytes.subarray(0, length);
          const { bill } = meter(turn, [start], isWhole);
          if (bill) expect(bill.usd, `${start}`).toBeCloseTo(usdOf(turn.tokens), 9);
        }
    }
  });

  test("that lacks a count is never charged less for it", LONG_ENOUGH, async () => {
    const counts = Object.entries(usageOf(NO_TOKENS)).flatMap(([field, value]) => (value === 0 ? field : []));
    const gaps = fc.oneof(
      fc.tuple(fc.constantFrom(...needed), fc.constantFrom(undefined, null)),
      fc.tuple(fc.constantFrom(...counts), notCounts),
    );
    for (const [turn, [field, value]] of await sample(fc.tuple(turns, gaps), 80)) {
      const bytes = bytesOf(turn, eventsOf(turn, { ...usageOf(turn.tokens), [field]: value }));
      const { bill } = meter(turn, [bytes]);
      if (bill) expect(bill.usd, `${bytes}`).toBeGreaterThanOrEqual(usdOf(turn.tokens) - 1e-9);
    }
  });

  test("that is damaged has a sound bill or none, in whatever pieces it comes", LONG_ENOUGH, async () => {
    const damaged = turns.chain((turn) => {
      const events = eventsOf(turn);
      const bytes = fc.oneof(
        mutated(fc.constant(events), 3).map((it) => bytesOf(turn, it)),
        mutated(fc.constant(usageOf(turn.tokens)), 3)
          // The scripted provider adds counts up.
          .filter((usage) => !JSON.stringify(usage).includes("toString"))
          .map((it) => bytesOf(turn, eventsOf(turn, it))),
        mangled(fc.constant(bytesOf(turn, events))),
      );
      return fc.tuple(fc.constant(turn), bytes, cuts);
    });
    let bills = 0;
    for (const [turn, bytes, places] of await sample(damaged, 150)) {
      const what = `${bytes}`;
      const result = meter(turn, [bytes]);
      expect(meter(turn, inPieces(bytes, places)), what).toEqual(result);
      if (!result.bill) continue;
      bills++;
      const { usd, tokens } = result.bill;
      expect(Number.isFinite(usd) && usd >= 0, what).toBe(true);
      for (const used of Object.values(tokens))
        expect(Number.isSafeInteger(used) && used >= 0, what).toBe(true);
      const saysNoInput = new RegExp(`"${needed[0]}":\\s*0\\b`).test(what);
      if (!saysNoInput) expect(usd, what).toBeGreaterThan(0);
    }
    expect(bills).toBeGreaterThan(30);
  });
});
