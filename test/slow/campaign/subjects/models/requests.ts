// The requests to models, as the record keeps them.
import { KEY, MODEL } from "./provider.ts";

const FIRST_LIMIT = 200;

export const newRequests = () => ({ requests: {}, arrivals: [] });

/**
 * Adds a request to the record, and returns it with its body. A job keeps nothing of the prompt, so each request of a
 * plan has another output limit, by which its job is recognised.
 */
export function enterRequest({ requests }, plan, random, manner) {
  plan.requests = (plan.requests ?? 0) + 1;
  const [tag, max_tokens] = [random.tag(), FIRST_LIMIT + plan.requests];
  const request = { tag, plan: plan.id, max_tokens, pause_ms: random.pick([0, 10, 40, 120]), ...manner };
  requests[tag] = request;
  const body = { model: MODEL, stream: true, max_tokens, messages: [{ role: "user", content: tag }] };
  return { request, body: JSON.stringify(body) };
}

/** `heard` is all that the agent got, with the headers. `isWhole` says that the answer came to its proper end. */
export function noteAnswer(request, { status, heard, isWhole }) {
  request.answer = { status, isWhole, hasKey: heard.includes(KEY) };
}
