// A scripted provider of models. It is a witness too: it notes each request that arrives, and what it gave back.
import { setTimeout as sleep } from "node:timers/promises";
import { serveJson } from "../../driver/servers.ts";

export const MODEL = "scripted";
/** In dollars for a million tokens, which is millionths of a dollar for one. */
export const PRICE = { input: 3, output: 15 };
export const PRICES = { model_prices: { [MODEL]: PRICE } };
export const KEY = "the-key-of-the-scripted-provider";

/** For each API: the path that a client posts to, and the events of a reply. Only those of its `end` have the final usage. */
export const APIS = {
  anthropic: {
    path: "/v1/messages",
    start: ({ input }) => ({
      type: "message_start",
      message: { model: MODEL, usage: { input_tokens: input, output_tokens: 1 } },
    }),
    text: (text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } }),
    end: ({ output }) => [
      { type: "message_delta", usage: { output_tokens: output } },
      { type: "message_stop" },
    ],
  },
  openai: {
    path: "/v1/chat/completions",
    start: () => ({ model: MODEL, choices: [{ index: 0, delta: { role: "assistant" } }] }),
    text: (content) => ({ model: MODEL, choices: [{ index: 0, delta: { content } }] }),
    end: ({ input, output }) => [
      { model: MODEL, choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
      { model: MODEL, choices: [], usage: { prompt_tokens: input, completion_tokens: output } },
      "[DONE]",
    ],
  },
};

const asEvent = (data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;

/**
 * A request's prompt is its tag in `requests`, whose `provider` says how it goes: the provider `answers`, `refuses`,
 * `drops` the connection unanswered, `breaks off` its reply, or `stalls` in it until `release()`.
 * Each answer quotes the key, which the agent must never get.
 */
export async function startProvider({ moments, fail }, { requests, arrivals }) {
  const released = Promise.withResolvers();
  async function onRequest({ messages, max_tokens }, { headers }, response) {
    const tag = messages[0].content;
    const { api, provider, pause_ms } = requests[tag];
    const hasKey = [headers["x-api-key"], headers.authorization].some((it) => it?.endsWith(KEY));
    const arrival = { tag, max_tokens, hasKey, at_ms: Date.now() };
    arrivals.push(arrival);
    moments.emit("a model's request");
    if (provider === "drops") return response.destroy();
    if (provider === "refuses")
      return response.writeHead(429, { "x-key": KEY }).end(JSON.stringify({ error: { message: KEY } }));

    const usage = { input: 20, output: Math.min(max_tokens, 40) };
    const { start, text, end } = APIS[api];
    const quote = asEvent(text(KEY));
    const middle = quote.indexOf(KEY) + 9;
    response.writeHead(200, { "content-type": "text/event-stream", "x-key": KEY });
    response.write(asEvent(start(usage)) + quote.slice(0, middle));
    if (provider === "stalls") moments.emit("a stream has stalled");
    await (provider === "stalls" ? released.promise : sleep(pause_ms));
    if (provider === "breaks off" || response.destroyed) return response.destroy();
    arrival.usage = usage;
    response.end(quote.slice(middle) + end(usage).map(asEvent).join(""));
  }
  return { ...(await serveJson(onRequest, fail)), release: released.resolve };
}
