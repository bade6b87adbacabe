import { quote } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { LIMITS } from "../base/limits.ts";
import type { Wallet } from "../gate/wallet.ts";
import type { Refusal } from "../policy/facts.ts";
import type { Dialect } from "./apis/dialect.ts";
import { estimateOf } from "./estimate.ts";
import { type Estimate, holdFor, type ModelHold } from "./hold.ts";
import { inputSizeOf } from "./input-size.ts";
import { badRequest } from "./model-error.ts";
import { type Bill, FAST, type Priced, type Prices } from "./prices.ts";
import { ReplyMeter } from "./reply-meter.ts";
import { parseBody } from "./request-body.ts";

/** A request that costs money: what it asks for, what to hold for it, and what it has cost. */
export class PaidRequest {
  /** The input of its job, for rules and the record. It has nothing of the prompt. */
  readonly input: JsonObject;
  readonly meter: ReplyMeter;
  readonly #prices: Prices;
  readonly #priced: Priced;
  /** Undefined for a model without a price. */
  readonly #estimate: Estimate | undefined;
  /** Without `bytes` once `json` has been changed. */
  #body: { json: JsonObject; bytes: Buffer | undefined } | undefined;

  constructor(prices: Prices, dialect: Dialect, url: string, path: string, bytes: Buffer) {
    const json = parseBody(bytes);
    const ask = dialect.read(json, path);
    if (typeof ask.model !== "string" || ask.model === "" || ask.model.length > LIMITS.name_chars)
      throw badRequest(
        `model must be a name of up to ${LIMITS.name_chars} characters, and is ${quote(ask.model)}.`,
      );
    if (ask.replies > LIMITS.model_replies)
      throw badRequest(`The request asks for more than ${LIMITS.model_replies} replies. Ask for fewer.`);
    const tools = [...new Set(ask.providerTools)];
    if (tools.length > LIMITS.model_provider_tools)
      throw badRequest(
        `The request has more than ${LIMITS.model_provider_tools} kinds of tool for the provider to run. Send fewer.`,
      );
    const model = ask.isFast ? ask.model + FAST : ask.model;
    const size = inputSizeOf(json, bytes.length);
    this.#prices = prices;
    this.#priced = { model, dialect, url, tier: ask.tier };
    this.#estimate = estimateOf(ask, size, (input) => prices.ratesOf(this.#priced, input));
    this.input = {
      model,
      route: dialect.name,
      stream: ask.stream,
      estimated_input_tokens: size.tokens,
      max_output_tokens: ask.limit ?? null,
      provider_tools: tools.map((name) => name.slice(0, LIMITS.name_chars)),
    };
    const isUnwanted = dialect.askForUsage?.(json);
    this.meter = new ReplyMeter(dialect, ask, isUnwanted);
    this.#body = { json, bytes: isUnwanted ? undefined : bytes };
  }

  get model(): string {
    return this.#priced.model;
  }

  /** The model whose price stands in for this one's, if one does. */
  get pricedAs(): string | undefined {
    return this.#prices.standInFor(this.#priced);
  }

  holdFrom(wallet: Wallet): ModelHold | Refusal {
    if (this.#estimate) return holdFor(this.#estimate, wallet);
    if (wallet.unspent === Infinity) return { micros: 0, output_tokens: Infinity };
    const entry = `model_prices: { ${JSON.stringify(this.model)}: { input: DOLLARS, output: DOLLARS } }`;
    const message = `This model has no price, so it cannot run under a cap. The operator can add its dollars for a million tokens to config.yaml: ${entry}`;
    return { code: "no_price", rule: "config.model_prices", message };
  }

  /** The limit that the request must be given for this hold, if its own will not do. */
  loweredLimit({ output_tokens }: ModelHold): number | undefined {
    return output_tokens < (this.#estimate?.most_tokens ?? 0) ? output_tokens : undefined;
  }

  /** Gives the body up, so that an open stream does not keep it in memory. */
  takeBody(limit: number | undefined): Buffer {
    if (!this.#body) throw new Error("the body has been sent");
    const { json, bytes } = this.#body;
    this.#body = undefined;
    if (limit === undefined && bytes) return bytes;
    if (limit !== undefined) this.#priced.dialect.setLimit(json, limit);
    return Buffer.from(JSON.stringify(json));
  }

  /** Undefined unless the reply has given its final usage. `isWhole`: it has come to its end. */
  bill(isWhole: boolean): Bill | undefined {
    const { report } = this.meter;
    const hasEnded = isWhole && !report.hasError && (!this.input.stream || report.openReplies <= 0);
    const isFinal = report.isFinished || hasEnded;
    return isFinal ? this.#prices.billOf(this.#priced, report) : undefined;
  }
}
