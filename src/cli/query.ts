import type { Command } from "commander";
import { type Client, connect, type MethodName, type Params, type Result } from "../client/index.ts";
import { print, printJson } from "./output.ts";

export interface JsonFlag {
  json?: boolean;
}

/** Adds a command that prints its result as text or, with `--json`, as the method returned it. */
export function query(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description).option("--json", "print the result as JSON");
}

export async function asOperator<Value>(
  work: (client: Client) => Promise<Value>,
  reconnect_ms = 0,
): Promise<Value> {
  using client = await connect({ reconnect_ms });
  return await work(client);
}

export function present<Value>(value: Value, { json }: JsonFlag, render: (value: Value) => string): Value {
  if (json) printJson(value);
  else print(render(value));
  return value;
}

/** Calls one method and prints its result. */
export async function ask<Name extends MethodName>(
  method: Name,
  params: Params<Name>,
  flags: JsonFlag,
  render: (result: Result<Name>) => string,
): Promise<void> {
  present(await asOperator((client) => client.call(method, params)), flags, render);
}
