import { isObject, type JsonObject } from "../../base/json.ts";
import { countIn, type Dialect, objectOf, objectsIn, toolTypesIn } from "./dialect.ts";

const CLIENT_TOOLS = /^(custom$|bash_|text_editor_|computer_|memory_|browser_)/;
/** A budget for thinking may not be lower, and must stay below `max_tokens`. */
const LEAST_THINKING = 1024;
const ROOM_TO_ANSWER = 256;

const budgetOf = (body: JsonObject): number | undefined => countIn(objectOf(body.thinking), "budget_tokens");
const withoutNulls = (usage: unknown): JsonObject =>
  Object.fromEntries(Object.entries(objectOf(usage)).filter(([, value]) => value !== null));

export const MESSAGES: Dialect = {
  name: "messages",
  extractor: { provider: "anthropic", flavor: "default", root: "usage" },

  read: (body) => ({
    model: body.model,
    stream: body.stream === true,
    limit: countIn(body, "max_tokens"),
    leastLimit: budgetOf(body) ? LEAST_THINKING + ROOM_TO_ANSWER : undefined,
    replies: 1,
    providerTools: [
      ...toolTypesIn(body.tools, CLIENT_TOOLS),
      ...objectsIn(body.mcp_servers).map(() => "mcp"),
    ],
    hasStoredInput: Boolean(body.thread || body.resumption || body.container),
    isFast: body.speed === "fast",
  }),

  setLimit(body, tokens) {
    body.max_tokens = tokens;
    // A change of the budget empties the prompt cache, so one that still fits is left alone.
    if ((budgetOf(body) ?? 0) >= tokens)
      objectOf(body.thinking).budget_tokens = Math.max(LEAST_THINKING, Math.floor(tokens / 2));
  },

  observe(report, event) {
    if (event.type === "error") report.hasError = true;
    else if (event.type === "message_start") {
      const { model, usage } = objectOf(event.message);
      Object.assign(report, { model, usage: withoutNulls(usage), hasBegun: true });
    } else if (isObject(event.usage)) {
      report.model ??= event.model;
      report.usage = { ...report.usage, ...withoutNulls(event.usage) };
      // Until then, the count of output is the one from the start.
      report.isFinished ||= typeof event.usage.output_tokens === "number";
    }
  },

  // The reply's own counts sum up the iterations of the type `message`, and the last one of a fallback.
  extraUsage: ({ iterations }) =>
    objectsIn(iterations).filter(({ type }) => type === "compaction" || type === "advisor_message"),
};
