// A daemon whose three providers are one scripted server, and plain requests to it.
import { Agent } from "undici";
import { startDaemon, until } from "../../support/daemon.ts";
import { startProvider } from "../../support/provider.ts";

/** Input is free, and a token of output costs a tenth of a cent. */
const PRICES = { flat: { input: 0, output: 1000 }, priced: { input: 3, output: 15 } };

/** For each paid route: its path under /models, and a request's body with that limit. */
export const ROUTES = {
  messages: (model, limit, stream) => ["anthropic/v1/messages", { model, max_tokens: limit, stream }],
  chat: (model, limit, stream) => ["openai/v1/chat/completions", { model, max_tokens: limit, stream }],
  responses: (model, limit, stream) => ["openai/v1/responses", { model, max_output_tokens: limit, stream }],
  gemini: (model, limit, stream) => [
    `gemini/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    { generationConfig: { maxOutputTokens: limit } },
  ],
};

export const limitIn = ({ body }) =>
  body.max_tokens ??
  body.max_completion_tokens ??
  body.max_output_tokens ??
  body.generationConfig?.maxOutputTokens;

export async function startProxy({ config = {}, start = startDaemon, ...options } = {}) {
  const provider = await startProvider();
  const models = { ...provider.models, ...config.models?.(provider) };
  const model_prices = { ...PRICES, ...config.model_prices };
  const started = await start({ ...options, config: { ...config, models, model_prices } });
  const daemon = started.daemon ?? started;
  await provider.setKey(daemon);
  const urlOf = (path) => `http://127.0.0.1:${daemon.port}/models/${path}`;

  async function agent(params = {}) {
    const made = await daemon.agent(params);
    const post = (path, body, { headers, ...init } = {}) =>
      fetch(urlOf(path), {
        method: "POST",
        body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
        // On a busy machine, a kept connection can be closed as idle just as it is used again.
        dispatcher: new Agent({ keepAliveMaxTimeout: 1, keepAliveTimeout: 1 }),
        headers: { authorization: `Bearer ${made.session.token}`, ...headers },
        ...init,
      });
    /** Resolves with the response. */
    const open = (route, { model = "flat", limit, stream, body, ...init } = {}) => {
      const [path, fields] = ROUTES[route](model, limit, stream);
      return post(path, { ...fields, ...body }, init);
    };
    return {
      ...made,
      post,
      open,
      ask: (route, request = {}) => whole(open(route, request)),
      money: () => made.call("plan.get", { id: made.plan.id }),
      /** Newest first. */
      jobs: async () => (await made.call("job.list", { plan: made.plan.id, limit: 1000 })).jobs,
    };
  }

  /** Leaves the provider's next request unanswered, and resolves with its turn and with what `request` returned. */
  async function held(request) {
    const { script, turns } = provider;
    const index = turns.length;
    provider.script = () => {};
    const pending = request();
    pending.catch(() => {});
    const turn = await until(() => turns[index]);
    provider.script = script;
    return { turn, pending };
  }

  return { daemon, skip: started.skip, provider, urlOf, agent, held };
}

export async function whole(responding) {
  const response = await responding;
  return { status: response.status, headers: response.headers, text: await response.text() };
}
