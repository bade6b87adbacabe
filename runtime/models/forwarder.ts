// The life of a request to a model, top to bottom.
import type { IncomingMessage, ServerResponse } from "node:http";
import { LRUCache } from "lru-cache";
import { quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import type { Judge } from "../gate/judge.ts";
import type { RequestCall } from "../jobs/request-calls.ts";
import type { Store } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import type { Dialect } from "./apis/dialect.ts";
import { routeOf } from "./apis/routes.ts";
import { type Exchange, ModelCall } from "./model-call.ts";
import { ModelError } from "./model-error.ts";
import { modelTool } from "./model-tool.ts";
import { PaidRequest } from "./paid-request.ts";
import { Prices } from "./prices.ts";
import type { Providers } from "./providers.ts";
import { badGateway, isSuccess, relayRefusal, relayReply } from "./relay.ts";
import { parseBody, readBody } from "./request-body.ts";
import { RequestQuota } from "./request-quota.ts";
import { send } from "./upstream.ts";

export interface ForwarderParts {
  config: Config;
  store: Store;
  judge: Judge;
  calls: { submit(plan: Plan, call: RequestCall<unknown>): Promise<Job> };
}

/** Whose a request is, and what its address says. */
export interface Addressed {
  session: string;
  /** Without one, the session's newest open plan. */
  plan: string | undefined;
  /** Lent keys are for the wrapped program, and not for whoever else has the session's token. */
  mayBorrow: boolean;
  provider: string;
  path: string;
  query: string;
}

export class Forwarder {
  readonly #parts: ForwarderParts;
  readonly #providers: Providers;
  readonly #onCapSpent: (plan: string) => void;
  #prices: Prices;
  readonly #quota = new RequestQuota();
  readonly #warned = new LRUCache<string, true>({ max: LIMITS.cached_rows });

  constructor(parts: ForwarderParts, providers: Providers, onCapSpent: (plan: string) => void) {
    this.#parts = parts;
    this.#providers = providers;
    this.#onCapSpent = onCapSpent;
    this.#prices = new Prices(parts.config.model_prices);
  }

  /** Writes the provider's answer, and leaves the response open. Throws if the client has not been given a whole one. */
  async forward(addressed: Addressed, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { session, path, query } = addressed;
    const { method = "", headers, socket } = request;
    const provider = this.#providers.find(session, addressed.provider, addressed.mayBorrow);
    if (provider instanceof ModelError) throw provider;
    const route = routeOf(provider.api, method, path);
    const plan = this.#planOf(addressed);
    using cleanup = new DisposableStack();
    const share = cleanup.use(this.#quota.take(session));
    const gone = new AbortController();
    const onClose = (): void => gone.abort(new Error("the client has gone"));
    // A response that waits behind another on its socket is not told of the close.
    socket.once("close", onClose);
    cleanup.defer(() => socket.off("close", onClose));
    if (socket.destroyed) return;
    const exchange = {
      provider,
      head: { method, path, query, headers },
      response,
      share,
      clientGone: gone.signal,
    };
    if (route === "free") return await this.#forwardFree(plan, exchange, request);
    const paid = await this.#read(route, exchange, request);
    gone.signal.throwIfAborted();
    this.#warnOfAssumedPrice(plan, paid);
    await this.#forwardPaid(plan, cleanup.use(new ModelCall(paid, exchange)));
  }

  #planOf({ session, plan: id }: Addressed): Plan {
    const { plans } = this.#parts.store;
    const newest = (): Plan | undefined =>
      plans
        .liveOf(session)
        .reduce<Plan | undefined>((a, b) => (a && a.created_ms > b.created_ms ? a : b), undefined);
    const plan = id === undefined ? newest() : plans.find(id);
    if (plan?.session === session) return plan;
    if (id !== undefined) throw new ModelError(404, "no_plan", `The session has no plan ${quote(id)}.`);
    throw new ModelError(
      400,
      "no_plan",
      "The session has no open plan to charge. Open one with plan.create.",
    );
  }

  /** Apart from the rest, so that nothing but its result holds the body. */
  async #read(
    dialect: Dialect,
    { provider, head, share }: Exchange,
    request: IncomingMessage,
  ): Promise<PaidRequest> {
    const bytes = await readBody(request, share);
    // A request keeps the prices that it was admitted at, also if the config changes before its reply ends.
    const { model_prices } = this.#parts.config;
    if (this.#prices.source !== model_prices) this.#prices = new Prices(model_prices);
    return new PaidRequest(this.#prices, dialect, provider.url, head.path, bytes);
  }

  #warnOfAssumedPrice(plan: Plan, { model, pricedAs: priced_as }: PaidRequest): void {
    const key = `${plan.id} ${model}`;
    if (!priced_as || this.#warned.get(key)) return;
    this.#warned.set(key, true);
    this.#parts.store.note("cost.assumed", subjectOfPlan(plan), {
      guard_name: "config.model_prices",
      result: "warning",
      reason: `No price is known for ${model}, so it is charged as ${priced_as}. Set its own under model_prices in config.yaml.`,
      context: { model, priced_as },
    });
  }

  async #forwardPaid(plan: Plan, call: ModelCall): Promise<void> {
    const job = await this.#parts.calls.submit(plan, call);
    if (call.isRelayed) return;
    const error = call.errorOf(job);
    // By then the client has been sent the refusal.
    if (error.status === 402) setImmediate(this.#onCapSpent, plan.id);
    throw error;
  }

  /** It is no job. But it can carry a prompt, so it is refused where no request to that provider could be admitted. */
  async #forwardFree(plan: Plan, exchange: Exchange, request: IncomingMessage): Promise<void> {
    const { provider, head, response, share, clientGone } = exchange;
    if (plan.ended_ms !== null) throw new ModelError(403, "plan_closed", `The plan is ${plan.state}.`);
    const refusal = this.#parts.judge.refusalOfTool(plan, modelTool(`model.${provider.name}`));
    if (refusal) throw new ModelError(403, refusal.code, refusal.message);
    const body = head.method === "POST" ? await readBody(request, share) : undefined;
    if (body) parseBody(body);
    try {
      const answer = await send(provider, head, body, clientGone).answer;
      if (isSuccess(answer)) await relayReply(provider, answer, response, clientGone);
      else await relayRefusal(provider, answer, response);
    } catch (error) {
      throw badGateway(provider, "gave no answer that could be passed on", error);
    }
  }
}
