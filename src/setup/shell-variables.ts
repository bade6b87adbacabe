// A `${NAME}` in the config is the daemon's variable, and the daemon may not have what this shell has.
import { isObject } from "../../runtime/base/json.ts";
import { isEscaped, VARIABLE } from "../../runtime/mcp-servers/variables.ts";
import type { ServerEntry } from "./config-file.ts";

/** Every daemon has these. */
const ALWAYS_SET = ["workspace", "HOME", "PATH"];

const mayBeUnset = (written: string, name: string): boolean =>
  !isEscaped(written) && !ALWAYS_SET.includes(name);

/** The text, written so that the daemon fills nothing in. */
export const literal = (text: string): string => text.replace(/\$\{(?=\w+(\}|:-))/g, "$$$&");

export const inShell = (name: string): string | undefined =>
  Object.hasOwn(process.env, name) ? process.env[name] : undefined;

/** Changes each text in a value. Keys stay. */
export function mapTexts<Value>(value: Value, change: (text: string) => string): Value {
  if (typeof value === "string") return change(value) as Value;
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change)) as Value;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, mapTexts(it, change)])) as Value;
}

export function variablesOf(server: ServerEntry): string[] {
  const names = new Set<string>();
  mapTexts(server, (text) => {
    for (const [written, name = ""] of text.matchAll(VARIABLE))
      if (mayBeUnset(written, name)) names.add(name);
    return text;
  });
  return [...names];
}

/** Writes in the value of each variable that this shell has. */
export const withShellValues = (server: ServerEntry): ServerEntry =>
  mapTexts(server, (text) =>
    text.replace(VARIABLE, (written, name: string) => {
      const value = mayBeUnset(written, name) && inShell(name);
      return value ? literal(value) : written;
    }),
  );
