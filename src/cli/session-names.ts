// Commands take a session's name in place of its id, and show the name beside it.

import type { Command } from "commander";
import type { Client } from "../client/index.ts";
import { visibleLine } from "../text/visible.ts";
import { asOperator } from "./query.ts";

const ID = /^ses_[\da-z]{12}$/;

export async function sessionId(idOrName: string): Promise<string> {
  if (ID.test(idOrName)) return idOrName;
  return (await asOperator((client) => client.call("session.search", { name: idOrName }))).id;
}

/** Before any command runs, its `--session` is replaced by the id. */
export function resolveSessionFlags(program: Command): void {
  program.hook("preAction", async (_, action) => {
    // A group such as `cost` takes the flags that it shares with its subcommands.
    for (const command of [action, action.parent]) {
      const given: unknown = command?.getOptionValue("session");
      if (typeof given === "string") command?.setOptionValue("session", await sessionId(given));
    }
  });
}

/** By id, fit for a terminal. A session without a name has its id. */
export async function sessionNames(client: Client, ids: string[]): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  for (const id of new Set(ids))
    names.set(id, visibleLine((await client.call("session.get", { id })).name ?? id));
  return names;
}
