import { readFileSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import { hostEntry } from "../../runtime/policy/allowed-hosts.ts";
import { parseDollars } from "../text/dollars.ts";
import { parseJsonInput } from "../text/json-input.ts";
import { parsePastTime } from "../text/past-time.ts";

/** Has Commander report the error, with the flag and the value that it was given. */
function parsed<Value>(parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

export const dollars = (text: string): number => parsed(() => parseDollars(text));

export const pastTime = (text: string): string => parsed(() => parsePastTime(text));

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

export function portNumber(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

/** Checks the hash's form, so that a badly pasted one is not reported as a broken audit chain. */
export function headHash(text: string): string {
  const hash = text.trim().toLowerCase();
  if (!/^[0-9a-f]{64}$/.test(hash))
    throw new InvalidArgumentError("Give all 64 hexadecimal digits of a head.");
  return hash;
}

/** Reads JSON from the argument itself, from `@FILE`, or from standard input for `-`. */
export function jsonInput(text: string): unknown {
  const source = text === "-" ? 0 : text.startsWith("@") ? text.slice(1) : undefined;
  const read = (): string =>
    source === undefined ? text : new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(source));
  return parsed(() => parseJsonInput(read));
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const hostEntries = (text: string, earlier?: string[]): string[] =>
  repeated(
    parsed(() => hostEntry(text)),
    earlier,
  );

export const ALLOW_HOST = [
  "--allow-host <host>",
  "a host that programs may reach, such as example.com, localhost:5432 or @npm; may be given more than once",
  hostEntries,
] as const;

export interface Paging {
  limit?: number;
  cursor?: number;
}

export function paged(command: Command): Command {
  return command
    .option("--limit <n>", "the most rows to show", wholeNumber)
    .option("--cursor <n>", "go on where an earlier list ended", wholeNumber);
}
