// What the proxy must know of one paid route: how a request asks, and how a reply reports.

import { quote } from "../../base/errors.ts";
import { isObject, type JsonObject } from "../../base/json.ts";
import { badRequest } from "../model-error.ts";

export interface Ask {
  model: unknown;
  stream: boolean;
  /** The most output tokens of one reply, if the request names that. */
  limit: number | undefined;
  /** The lowest limit that this request may have, if that is above the usual one. */
  leastLimit?: number | undefined;
  replies: number;
  /** The tools that the provider would run itself. */
  providerTools: string[];
  /** Whether it names input that the provider keeps, such as an earlier response. */
  hasStoredInput: boolean;
  tier?: unknown;
  /** Anthropic's fast mode, which has prices of its own. */
  isFast?: boolean;
}

/** What a reply has said so far. */
export interface Report {
  /** How many of the candidates that were asked for have yet to end. */
  openReplies: number;
  model?: unknown;
  tier?: unknown;
  usage?: JsonObject | undefined;
  /** Set once the model has finished, so that `usage` can no longer be a running count. */
  isFinished?: boolean;
  /** Set once the model has begun to work. An error before that is a refusal. */
  hasBegun?: boolean;
  hasError?: boolean;
  /** The provider's own searches, where its `usage` leaves them out. */
  searches?: { web_searches: number; storage_searches?: number };
}

export interface Dialect {
  name: string;
  /** How the table of prices finds the usage in a reply. */
  extractor: { provider: string; flavor: string; root: string };
  /** Throws a `ModelError` for a request that cannot be metered. */
  read(body: JsonObject, path: string): Ask;
  setLimit(body: JsonObject, tokens: number): void;
  /** Changes a request whose reply would have no usage. Returns how to know the event that the client must then not get. */
  askForUsage?(body: JsonObject): ((event: JsonObject) => boolean) | undefined;
  /** Takes an event of a stream, or a whole reply. */
  observe(report: Report, event: JsonObject): void;
  /** Usage that the provider bills beside the reply's own. */
  extraUsage?(usage: JsonObject): JsonObject[];
}

export const objectOf = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const objectsIn = (value: unknown): JsonObject[] => [value].flat().filter(isObject);

/** The greatest count among fields that mean the same. Some providers take a count as a string, so this does too. */
export function countIn(holder: JsonObject, ...fields: string[]): number | undefined {
  const counts = fields.flatMap((field) => {
    const value = holder[field] ?? undefined;
    if (value === undefined) return [];
    if (typeof value !== "object" && /^\d{1,15}$/.test(`${value}`)) return Number(value);
    throw badRequest(`${field} must be a whole number, and is ${quote(value)}.`);
  });
  return counts.length > 0 ? Math.max(...counts) : undefined;
}

/** Sets each of the fields that is there, or else the first. */
export function setCount(holder: JsonObject, fields: [string, ...string[]], count: number): void {
  const present = fields.filter((field) => (holder[field] ?? undefined) !== undefined);
  for (const field of present.length > 0 ? present : [fields[0]]) holder[field] = count;
}

/** The types of a request's tools, without those that the client runs. */
export const toolTypesIn = (tools: unknown, ofClient: RegExp): string[] =>
  objectsIn(tools).flatMap(({ type }) => (typeof type === "string" && !ofClient.test(type) ? type : []));
