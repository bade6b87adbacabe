// The commands that change the config's servers. What they do is in src/setup, which loads on first use.

import { statSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { RequestError } from "../../../runtime/base/errors.ts";
import { ALLOW_HOST, portNumber, repeated } from "../arguments.ts";
import { query } from "../query.ts";

const actions = () => import("./setup/server-actions.ts");

function existing(kind: "folder" | "file or folder"): (text: string) => string {
  return (text) => {
    const found = statSync(text, { throwIfNoEntry: false });
    if (found && (kind !== "folder" || found.isDirectory())) return resolve(text);
    throw new InvalidArgumentError(`There is no such ${kind}.`);
  };
}

export const COPY_ENV = ["--copy-env", "write the values of this shell's variables into the config"] as const;

/** The group `mcp` takes its own flags wherever they stand. All but `--allow-host` would be ignored here. */
function refuseSessionFlags({ parent }: Command): void {
  const given = parent?.options.find(
    (it) => it.long !== "--allow-host" && parent.getOptionValue(it.attributeName()) !== undefined,
  );
  if (given)
    throw new RequestError(
      "invalid_params",
      `${given.long} is for a client's session. A server's own flags come after --.`,
    );
}

/** Commander gives `--allow-host` to the group, which has it too. It is named here for the help. */
function withServerFlags(command: Command): Command {
  return command
    .hook("preAction", refuseSessionFlags)
    .option(...ALLOW_HOST)
    .option("--network", "give a command the machine's whole network")
    .option(
      "--read-path <path>",
      "more that a command may read; may be given more than once",
      (text, earlier?: string[]) => repeated(existing("file or folder")(text), earlier),
    )
    .option(...COPY_ENV)
    .option("--project <dir>", "only for sessions that work in this folder", existing("folder"));
}

export function addServerCommands(group: Command): void {
  withServerFlags(
    query(group, "add <name> [command-or-url...]", "start a server once, and add it to the config"),
  )
    .usage("[options] <name> (<url> | -- <command...>)")
    .option("-e, --env <name=value>", "a variable for a command; may be given more than once", repeated)
    .option("--no-jail", "run a command unconfined")
    .option("--url <url>", "the address of a remote server")
    .option(
      "-H, --header <header>",
      'for a remote server, as "Name: value"; may be given more than once',
      repeated,
    )
    .option("--bearer-token-env-var <name>", "the variable that holds a remote server's token")
    .addOption(new Option("-t, --transport <kind>", "how it is reached").choices(["stdio", "http", "sse"]))
    .option("--client-id <id>", "an OAuth client that you have registered")
    .option("--callback-port <n>", "the port of that client's redirect address", portNumber)
    .addOption(
      new Option("-s, --scope <scope>", "local and project mean --project .").choices([
        "local",
        "project",
        "user",
      ]),
    )
    .option("--no-try", "add it without starting it")
    .showHelpAfterError(
      "A server's own command and flags come after --, as in: toolward mcp add NAME -- npx -y PACKAGE",
    )
    .action(async (name: string, words: string[], _, command: Command) =>
      (await actions()).add(name, words, command.optsWithGlobals()),
    );
  query(group, "remove <name>", "take a server out of the config, and forget its login").action(
    async (name: string, flags) => (await actions()).remove(name, flags),
  );
  withServerFlags(query(group, "import <file>", "add those servers of a client's file that start"))
    .option("--no-project", "for all sessions, though the file is a project's")
    .option("--dry-run", "show the change, and start and write nothing")
    .action(async (file: string, _, command: Command) =>
      (await actions()).importFile(file, command.optsWithGlobals()),
    );
}
