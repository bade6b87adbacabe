import { isObject } from "../../base/json.ts";
import { badRequest } from "../model-error.ts";
import { countIn, type Dialect, objectOf, objectsIn, setCount, toolTypesIn } from "./dialect.ts";

const CLIENT_TOOLS = /^(function|custom|namespace|local_shell|apply_patch|tool_search|computer\w*)$/;
const CHAT_LIMITS: [string, string] = ["max_completion_tokens", "max_tokens"];

const numberOf = (value: unknown): number => (typeof value === "number" ? value : Number.NaN);

export const CHAT: Dialect = {
  name: "chat",
  extractor: { provider: "openai", flavor: "chat", root: "usage" },

  read: (body) => ({
    model: body.model,
    stream: body.stream === true,
    limit: countIn(body, ...CHAT_LIMITS) || undefined,
    replies: countIn(body, "n") || 1,
    providerTools: [
      ...toolTypesIn(body.tools, CLIENT_TOOLS),
      ...(body.web_search_options ? ["web_search"] : []),
    ],
    hasStoredInput: false,
    tier: body.service_tier,
  }),

  setLimit: (body, tokens) => setCount(body, CHAT_LIMITS, tokens),

  askForUsage(body) {
    const options = objectOf(body.stream_options);
    if (body.stream !== true || options.include_usage === true) return undefined;
    body.stream_options = { ...options, include_usage: true };
    // A client that has not asked may read `choices[0]` of every chunk.
    return ({ usage, choices }) => isObject(usage) && objectsIn(choices).length === 0;
  },

  observe(report, { error, model, service_tier, usage, choices }) {
    const replies = objectsIn(choices);
    if (error) report.hasError = true;
    else report.hasBegun = true;
    report.model ||= model;
    report.tier = service_tier ?? report.tier;
    report.openReplies -= replies.filter((it) => it.finish_reason).length;
    if (!isObject(usage)) return;
    // Some vendors count reasoning in the total alone.
    const output = numberOf(usage.total_tokens) - numberOf(usage.prompt_tokens);
    report.usage =
      output > numberOf(usage.completion_tokens) ? { ...usage, completion_tokens: output } : usage;
    // Some servers put a running count in every chunk.
    report.isFinished ||= replies.length === 0 || report.openReplies <= 0;
  },
};

const ENDS = new Set<unknown>(["response.completed", "response.incomplete", "response.failed", undefined]);
const BEFORE_WORK = /^(response\.(created|queued|in_progress|failed)|error|keepalive)$/;

export const RESPONSES: Dialect = {
  name: "responses",
  extractor: { provider: "openai", flavor: "responses", root: "usage" },

  read(body) {
    if (body.background)
      throw badRequest(
        "A background response is billed after its request has ended. Leave `background` out.",
      );
    return {
      model: body.model,
      stream: body.stream === true,
      limit: countIn(body, "max_output_tokens") || undefined,
      replies: 1,
      providerTools: toolTypesIn(body.tools, CLIENT_TOOLS),
      hasStoredInput: Boolean(body.previous_response_id || body.conversation || body.prompt),
      tier: body.service_tier,
    };
  },

  setLimit: (body, tokens) => setCount(body, ["max_output_tokens"], tokens),

  observe(report, event) {
    const { type } = event;
    if (type === "error" || type === "response.failed" || event.error) report.hasError = true;
    else if (typeof type !== "string" || !BEFORE_WORK.test(type)) report.hasBegun = true;
    const {
      model,
      service_tier: tier,
      usage,
      output,
    } = type === undefined ? event : objectOf(event.response);
    if (!ENDS.has(type) || !isObject(usage)) return;
    const calls = objectsIn(output);
    // Opening a page is a call of the same type, and has no fee.
    const isSearch = ({ type, action }: typeof event): boolean =>
      type === "web_search_call" && (objectOf(action).type ?? "search") === "search";
    const searches = {
      web_searches: calls.filter(isSearch).length,
      storage_searches: calls.filter((it) => it.type === "file_search_call").length,
    };
    Object.assign(report, { model, tier, usage, searches, isFinished: true });
  },
};
