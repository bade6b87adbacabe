// How tokens and money by model are shown, on the command line, in the report and on the page.
import { formatUsd } from "../../runtime/base/money.ts";
import type { ModelSpend } from "../../runtime/protocol/costs.ts";
import { counted, withCommas } from "./counted.ts";

/** The columns of a table that follow the model's name. */
export const MODEL_SPEND_CELLS: Record<string, (row: ModelSpend) => string> = {
  Requests: ({ requests }) => withCommas(requests),
  "Tokens in": ({ tokens }) => withCommas(tokens.input),
  "Tokens out": ({ tokens }) => withCommas(tokens.output),
  "Cache read": ({ tokens }) => withCommas(tokens.cache_read),
  "Cache write": ({ tokens }) => withCommas(tokens.cache_write),
  Spent: ({ spent }) => formatUsd(spent),
};

/** Such as " (tokens: 200 input, 400 output)", to follow a count of requests. */
export function tokensNote({ tokens }: ModelSpend): string {
  const kinds = Object.entries(tokens).flatMap(([kind, count]) =>
    count > 0 ? `${withCommas(count)} ${kind.replace("_", " ")}` : [],
  );
  return kinds.length > 0 ? ` (tokens: ${kinds.join(", ")})` : "";
}

export const modelSpendText = (row: ModelSpend): string =>
  `${counted(row.requests, "request")}, ${formatUsd(row.spent)}${tokensNote(row)}`;

/** Says so if some of the money is an estimate. */
export function unmeteredNote(models: ModelSpend[]): string | undefined {
  const count = models.reduce((sum, { unmetered }) => sum + unmetered, 0);
  if (count === 0) return undefined;
  return `${counted(count, "request")} ended without the provider's count of tokens, and ${count === 1 ? "was" : "were"} charged the whole hold. The real bill may be lower.`;
}
