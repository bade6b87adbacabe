import { quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Wallet } from "../gate/wallet.ts";
import type { Refusal } from "../policy/facts.ts";
import type { Dialect, Json } from "./apis/dialect.ts";
import { type Estimate, holdFor, type ModelHold } from "./hold.ts";
import { inputSizeOf } from "./input-size.ts";
import { badRequest } from "./model-error.ts";
import { type Bill, FAST, type Priced, type Prices } from "./prices.ts";
import { ReplyMeter } from "./reply-meter.ts";
import { parseBody } from "./request-body.ts";

/** OpenAI refuses a lower limit. */
const LEAST_TOKENS = 16;
/** No model has a longer reply, or gives more at once. They keep a hold within reason. */
const MOST_TOKENS = 1_000_000;
const MOST_REPLIES = 128;
/** The allowance for stored input, attachments and the provider's own tools. */
const UNSEEN_TOKENS = 100_000;
const UNSEEN_SEARCHES = 10;
const LISTED_TOOLS = 20;

/** A request that costs money: what it asks for, what to hold for it, and what it has cost. */
export class PaidRequest {
  /** The input of its job, for rules and the record. It has nothing of the prompt. */
  readonly input: Json;
  readonly meter: ReplyMeter;
  readonly #prices: Prices;
  readonly #priced: Priced;
  /** Undefined for a model without a price. */
  readonly #estimate: Estimate | undefined;
  /** Without `bytes` once `json` has been changed. */
  #body: { json: Json; bytes: Buffer | undefined } | undefined;

  constructor(prices: Prices, dialect: Dialect, url: string, path: string, bytes: Buffer) {
    const json = parseBody(bytes);
    const ask = dialect.read(json, path);
    if (typeof ask.model !== "string" || ask.model === "" || ask.model.length > LIMITS.name_chars)
      throw badRequest(
        `model must be a name of up to ${LIMITS.name_chars} characters, and is ${quote(ask.model)}.`,
      );
    const model = ask.isFast ? ask.model + FAST : ask.model;
    const size = inputSizeOf(json, bytes.length);
    const hasUnseen = ask.hasStoredInput || size.hasAttachments || ask.providerTools.length > 0;
    this.#prices = prices;
    this.#priced = { model, dialect, url, tier: ask.tier };
    const rates = prices.ratesOf(this.#priced, {
      ...size,
      tokens: size.tokens + (hasUnseen ? UNSEEN_TOKENS : 0),
    });
    if (rates) {
      const most_tokens = Math.min(ask.limit ?? rates.longest_reply, MOST_TOKENS);
      const fees = ask.providerTools.length > 0 ? UNSEEN_SEARCHES * rates.searches * 1000 : 0;
      this.#estimate = {
        input: Math.ceil(size.tokens * rates.input),
        unseen: hasUnseen ? Math.ceil(UNSEEN_TOKENS * rates.input + fees) : 0,
        micros_per_token: rates.output * Math.min(ask.replies, MOST_REPLIES),
        most_tokens,
        least_tokens: Math.min(most_tokens, ask.leastLimit ?? LEAST_TOKENS),
      };
    }
    const tools = [...new Set(ask.providerTools)].slice(0, LISTED_TOOLS);
    this.input = {
      model,
      route: dialect.name,
      stream: ask.stream,
      estimated_input_tokens: size.tokens,
      max_output_tokens: ask.limit ?? null,
      provider_tools: tools.map((name) => name.slice(0, LIMITS.name_chars)),
    };
    const isUnwanted = dialect.askForUsage?.(json);
    this.meter = new ReplyMeter(dialect, isUnwanted);
    this.#body = { json, bytes: isUnwanted ? undefined : bytes };
  }

  holdFrom(wallet: Wallet): ModelHold | Refusal {
    if (this.#estimate) return holdFor(this.#estimate, wallet);
    if (wallet.unspent === Infinity) return { micros: 0, output_tokens: Infinity };
    const entry = `model_prices: { ${JSON.stringify(this.#priced.model)}: { input: DOLLARS, output: DOLLARS } }`;
    const message = `This model has no price, so it cannot run under a cap. The operator can add its dollars for a million tokens to config.yaml, and restart Toolward: ${entry}`;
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
    const isFinal =
      report.isFinished || (isWhole && !report.hasError && !this.#priced.dialect.beginsWithUsage);
    return isFinal ? this.#prices.billOf(this.#priced, report) : undefined;
  }
}
