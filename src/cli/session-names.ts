// Lets every command that takes a session's id take its name too.
import type { Command } from "commander";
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
