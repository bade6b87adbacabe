// `${NAME}`, `${NAME:-default}` and a leading `~` in a server's settings. `$${NAME}` stands for the text `${NAME}`.
import { expandTilde } from "../config/config.ts";

/** A default may hold one more pair of braces, as JSON or another variable does. */
export const VARIABLE = /\$?\$\{(\w+)(?::-((?:[^{}]|\{[^{}]*\})*))?\}/g;

export const isEscaped = (written: string): boolean => written.startsWith("$$");

function fillIn(text: string, workspace: string | undefined, onMissing: (name: string) => string): string {
  return expandTilde(text).replace(VARIABLE, (written, name: string, fallback: string | undefined) => {
    if (isEscaped(written)) return written.slice(1);
    const value = name === "workspace" ? workspace : Object.hasOwn(process.env, name) && process.env[name];
    if (!value && fallback !== undefined) return fillIn(fallback, workspace, onMissing);
    return typeof value === "string" ? value : onMissing(name);
  });
}

/** Fills in `${workspace}` and the daemon's own variables. It throws for one that is not set and has no default. */
export const expand = (text: string, workspace?: string): string =>
  fillIn(text, workspace, (name) => {
    throw new Error(
      `the config uses \${${name}}, which is not in the daemon's environment. Set it and restart the daemon, or write \${${name}:-DEFAULT}`,
    );
  });

/** As `expand`, but what is not set stays as it is written. */
export const expandKnown = (text: string): string => fillIn(text, undefined, (name) => `\${${name}}`);

export const expandValues = (values: Record<string, string>, workspace?: string): Record<string, string> =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value, workspace)]));
