// A scripted provider of models on loopback. It speaks Anthropic's Messages, OpenAI's Chat and Responses, and Gemini.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const PROVIDER_KEY = "dummy-key-of-the-provider";
export const APIS = ["anthropic", "openai", "gemini"];

/** `usage` is `{ input, output }`, or as the API has it in `raw`. Each gives a `whole` reply, and its `events`. */
export const REPLIES = {
  messages({ model, text, usage: { input, output, raw = { input_tokens: input, output_tokens: output } } }) {
    const message = { id: "msg_1", type: "message", role: "assistant", model };
    const { output_tokens, iterations, server_tool_use, ...first } = raw;
    const last = { input_tokens: null, output_tokens, iterations, server_tool_use };
    return {
      whole: { ...message, content: [{ type: "text", text }], stop_reason: "end_turn", usage: raw },
      events: [
        {
          type: "message_start",
          message: { ...message, content: [], usage: { ...first, output_tokens: 1 } },
        },
        { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
        { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: last },
        { type: "message_stop" },
      ],
    };
  },

  chat(
    { model, text, usage: { input, output, raw = { prompt_tokens: input, completion_tokens: output } } },
    body,
  ) {
    const message = { role: "assistant", content: text };
    const reply = (choices, more = {}) => ({ id: "chatcmpl-1", model, choices, ...more });
    return {
      whole: reply([{ index: 0, message, finish_reason: "stop" }], { usage: raw }),
      events: [
        reply([{ index: 0, delta: message }]),
        reply([{ index: 0, delta: {}, finish_reason: "stop" }]),
        ...(body.stream_options?.include_usage ? [reply([], { usage: raw })] : []),
        "[DONE]",
      ],
    };
  },

  responses({
    model,
    text,
    items = [],
    usage: { input, output, raw = { input_tokens: input, output_tokens: output } },
  }) {
    const item = {
      id: "msg_1",
      type: "message",
      role: "assistant",
      content: [{ type: "output_text", text }],
    };
    const begun = { id: "resp_1", object: "response", model, output: [], usage: null };
    const usage = { total_tokens: raw.input_tokens + raw.output_tokens, ...raw };
    const whole = { ...begun, status: "completed", output: [...items, item], usage };
    return {
      whole,
      events: [
        { type: "response.created", response: begun },
        { type: "response.output_item.added", output_index: 0, item: { ...item, content: [] } },
        { type: "response.output_text.delta", output_index: 0, content_index: 0, delta: text },
        { type: "response.output_item.done", output_index: 0, item },
        { type: "response.completed", response: whole },
      ],
    };
  },

  gemini({
    model,
    text,
    usage: { input, output, raw = { promptTokenCount: input, candidatesTokenCount: output } },
  }) {
    const reply = (said, finishReason, usageMetadata) => ({
      candidates: [{ content: { role: "model", parts: [{ text: said }] }, finishReason }],
      usageMetadata,
      modelVersion: model,
    });
    return {
      whole: reply(text, "STOP", raw),
      events: [reply(text, undefined, { promptTokenCount: raw.promptTokenCount }), reply("", "STOP", raw)],
    };
  },
};

const ROUTES = {
  messages: /\/messages$/,
  chat: /\/completions$/,
  responses: /\/responses$/,
  gemini: /Content$/,
};

export const sseOf = (event) =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;

export function turnOf({ method, url, headers }, text, response) {
  const { pathname: path, searchParams: query } = new URL(url, "http://localhost");
  const body = text ? JSON.parse(text) : {};
  const route = Object.keys(ROUTES).find((name) => ROUTES[name].test(path));
  const model = body.model ?? /([^/]+):/.exec(path)?.[1];
  const replyOf = (script) =>
    REPLIES[route]({ model, text: "Hello.", usage: { input: 10, output: 5 }, ...script }, body);
  const json = (value) =>
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
  const write = (events) => {
    if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events) response.write(sseOf(event));
  };
  return {
    ...{ method, url, headers, text, body, response, write },
    eventsOf: (script = {}) => replyOf(script).events,
    /** Sends a whole reply, as a stream if one was asked for. `script` may have `model`, `text` and `usage`. */
    answer(script = {}) {
      if (!route) return json({ input_tokens: 7, totalTokens: 7, data: [], models: [] });
      const { whole, events } = replyOf(script);
      const isSse = body.stream || query.get("alt") === "sse";
      if (!isSse) return json(path.includes(":stream") ? events : whole);
      write(events);
      response.end();
    },
  };
}

/**
 * Each request is a turn, which is kept in `turns` and given to `script`. That can be replaced at any time.
 * `models` is the section of config.yaml that leads the three providers here, and `setKey` gives them their key.
 */
export async function startProvider(script = (turn) => turn.answer(), tls = undefined) {
  const server = (tls ? https : http).createServer(tls ?? {}, async (request, response) => {
    const turn = turnOf(request, `${await buffer(request).catch(() => "")}`, response);
    provider.turns.push(turn);
    provider.script(turn);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `${tls ? "localhost" : "127.0.0.1"}:${server.address().port}`;
  const url = `${tls ? "https" : "http"}://${host}`;
  const provider = {
    url,
    script,
    turns: [],
    models: Object.fromEntries(APIS.map((api) => [api, { api, url, secret: "MODEL_KEY" }])),
    setKey: (daemon) => daemon.call("secret.set", { name: "MODEL_KEY", value: PROVIDER_KEY, hosts: [host] }),
  };
  return provider;
}
