// What differs between the running config and a newly read one, and how the running one takes that over.
import { isDeepStrictEqual } from "node:util";
import { type Config, configSchema } from "./config.ts";

/** Read once, as the daemon starts. */
const NEEDS_RESTART = ["port", "tools", "stage", "max_hosts", "idle_activation_s", "jail.idle_s"];
const KEYS = configSchema.keyof().options.filter((key) => key !== "$schema");

export interface ConfigChanges {
  /** Settings by name, such as `max_daily_cost`, `jail.env` or `mcp_servers.github`. */
  changed: string[];
  needs_restart: string[];
}

function differingKeys(before: object, after: object): string[] {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...now.keys()])].filter(
    (key) => !isDeepStrictEqual(old.get(key) ?? null, now.get(key) ?? null),
  );
}

export function compareConfigs(running: Config, next: Config): ConfigChanges {
  const differing = differingKeys(running, next);
  const names = KEYS.filter((key) => differing.includes(key)).flatMap((key) =>
    key === "jail" || key === "mcp_servers"
      ? differingKeys(running[key], next[key]).map((inner) => `${key}.${inner}`)
      : key,
  );
  return {
    changed: names.filter((name) => !NEEDS_RESTART.includes(name)),
    needs_restart: names.filter((name) => NEEDS_RESTART.includes(name)),
  };
}

/** Changes `running` in place, since every part of the daemon holds that one object. */
export function takeOver(running: Config, next: Config): void {
  const live = KEYS.filter((key) => !NEEDS_RESTART.includes(key)).map((key) => [key, next[key]]);
  Object.assign(running, Object.fromEntries(live), { jail: { ...next.jail, idle_s: running.jail.idle_s } });
}
