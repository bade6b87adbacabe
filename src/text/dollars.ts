// Reads an amount of money that a person has typed, on the command line or in the page.
import { LIMITS } from "../../runtime/base/limits.ts";

/** Throws an error that says what to write. */
export function parseDollars(text: string): number {
  const [, amount] = /^\s*\$?(\d+(?:\.\d*)?|\.\d+)\s*$/.exec(text) ?? [];
  if (Number(amount) > LIMITS.usd) throw new Error(`Give at most ${LIMITS.usd} dollars.`);
  if (amount !== undefined) return Number(amount);
  if (text.includes(",")) throw new Error("A comma could mean cents or thousands: write 5.00 or 5000.");
  if (text === "") throw new Error("It is empty. A shell takes $5 for a variable: write 5 or '$5'.");
  throw new Error("Give US dollars, zero or more, such as 5, 0.50 or $5.");
}
