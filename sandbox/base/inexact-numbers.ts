// Finds the numbers in JSON text that JSON.parse would change: it reads 9007199254740993 as 9007199254740992,
// and 1e400 as Infinity. Ordinary rounding of fractions does not count, since every reader does that.
import { SANDBOX_LIMITS } from "./limits.ts";

export interface InexactNumber {
  path: (string | number)[];
  /** The number as the JSON text spells it. */
  literal: string;
}

/** A quick test that lets nearly every message skip the full scan. */
const MAY_BE_INEXACT = /(?:^|[:,[])\s*-?(?:\d{16}|\d[\d.]*[eE]\+?\d{3})/;
/** Matches an escape, a quote or a number. A JSON.parse reviver would take seconds over a large array. */
const TOKEN = /\\.|"|-?\d[\d.eE+-]{4,}/g;
const WHOLE_NUMBER = /^-?([1-9]\d{15,})(?:\.0+)?$/;

function isInexact(literal: string): boolean {
  const size = Math.abs(Number(literal));
  if (size === Infinity) return true;
  const digits = size > Number.MAX_SAFE_INTEGER && WHOLE_NUMBER.exec(literal)?.[1];
  if (!digits) return false;
  // These are the digits that JSON.stringify would pass on.
  const [mantissa = "", exponent] = size.toExponential().split("e");
  return mantissa.replace(".", "").padEnd(Number(exponent) + 1, "0") !== digits;
}

/** Returns the JSON with each inexact number made a string, or unchanged if it has none. */
export function quoteInexactNumbers(json: string): string {
  if (!MAY_BE_INEXACT.test(json)) return json;
  let quoted = "";
  let copied = 0;
  let isInString = false;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (token === '"') isInString = !isInString;
    else if (!isInString && isInexact(token)) {
      quoted += `${json.slice(copied, index)}"${token}"`;
      copied = index + token.length;
    }
  }
  return copied === 0 ? json : quoted + json.slice(copied);
}

/**
 * Finds the first inexact number, by comparing a parsed value with the same one parsed from the quoted text.
 */
export function firstInexactNumber(
  rounded: unknown,
  quoted: unknown,
  // A value that is nested deeper is refused anyway, so the search can stop there.
  levelsLeft: number = SANDBOX_LIMITS.json_depth * 2,
): InexactNumber | undefined {
  if (typeof rounded === "number" && typeof quoted === "string") return { path: [], literal: quoted };
  if (typeof rounded !== "object" || rounded === null || levelsLeft === 0) return undefined;
  for (const key of Array.isArray(rounded) ? rounded.keys() : Object.keys(rounded)) {
    const found = firstInexactNumber(Reflect.get(rounded, key), Object(quoted)[key], levelsLeft - 1);
    if (found) return { ...found, path: [key, ...found.path] };
  }
  return undefined;
}
