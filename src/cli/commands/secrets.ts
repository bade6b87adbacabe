import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import type { Result } from "../../client/index.ts";
import { repeated } from "../arguments.ts";
import { type Cells, remark, table, when } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

const COLUMNS: Cells<Result<"secret.set">> = {
  name: (it) => it.name,
  set: (it) => when(it.set_at),
  hosts: (it) => it.hosts.join(", "),
};

/** Reads a line without echo: with no output stream, readline shows nothing that is typed. */
function promptHidden(prompt: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  process.stderr.write(prompt);
  return new Promise<string>((resolve, reject) => {
    lines.once("line", resolve).once("close", () => reject(new Error("Nothing was set.")));
  }).finally(() => {
    lines.close();
    remark("");
  });
}

export function addSecretCommands(program: Command): void {
  const group = program.command("secret").description("keys that tools can send and cannot read");

  query(group, "set <name>", "add or replace one; the value comes from standard input or a hidden prompt")
    .requiredOption(
      "--host <host>",
      "where it may be sent: host, host:port or *.domain (repeatable)",
      repeated,
    )
    // Commander's own errors would print a secret that was given as an argument by mistake.
    .allowExcessArguments()
    .allowUnknownOption()
    .action(async (name: string, flags: JsonFlag & { host: string[] }, command: Command) => {
      if (command.args.length > 1 || name.includes("=")) {
        command.error(
          "Give only a name, --host and --json. Other programs can read arguments, so pipe the value in, or type it at the prompt.",
        );
      }
      const value = await (process.stdin.isTTY
        ? promptHidden(`Value of ${name} (hidden): `)
        : text(process.stdin));
      await ask(
        "secret.set",
        { name, value: value.trim(), hosts: flags.host },
        flags,
        ({ hosts }) => `Set ${name} for ${hosts.join(", ")}. In a header, write {{secret:${name}}}.`,
      );
    });

  query(group, "list", "list their names and hosts").action((flags: JsonFlag) =>
    ask("secret.list", {}, flags, ({ secrets }) => table(secrets, COLUMNS, "No secrets.")),
  );

  query(group, "remove <name>", "erase one").action((name: string, flags: JsonFlag) =>
    ask("secret.remove", { name }, flags, () => `Removed ${name}.`),
  );
}
