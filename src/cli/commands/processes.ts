import { stripVTControlCharacters } from "node:util";
import type { Command } from "commander";
import { ellipsized } from "../../../runtime/base/ellipsized.ts";
import type { Result } from "../../client/index.ts";
import { type Cells, table, when } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

type Process = Result<"process.stop">;

const COMMAND_CHARS = 60;

const stateOf = ({ running, ended_because, exit_code }: Process): string =>
  running ? "running" : `ended (${ended_because ?? `exit code ${exit_code}`})`;

/** Without colours, and with only the last state of a line that was written over. */
const asPlainText = (output: string): string =>
  stripVTControlCharacters(output)
    .split("\n")
    .map((line) => line.split("\r").findLast((part) => part !== "") ?? "")
    .join("\n")
    .trimEnd();

const COLUMNS: Cells<Process> = {
  id: (it) => it.process,
  state: stateOf,
  started: (it) => when(it.started_at),
  command: (it) => ellipsized(it.command, COMMAND_CHARS),
};

export function addProcessCommands(program: Command): void {
  const group = program.command("process").description("a server or watcher that an agent has left running");

  query(group, "list <plan>", "list a plan's background processes").action((plan: string, flags: JsonFlag) =>
    ask("process.list", { plan }, flags, ({ processes }) => table(processes, COLUMNS, "No processes.")),
  );

  query(group, "output <id>", "print the latest output of one; the agent can still read it").action(
    (id: string, flags: JsonFlag) =>
      ask("process.output", { id }, flags, ({ output, offset, is_kept }) =>
        is_kept
          ? (offset > 0 ? "(Earlier output is left out.)\n" : "") + asPlainText(output)
          : "The process has ended, and its output is no longer kept.",
      ),
  );

  query(group, "stop <id>", "stop one, even if its plan is paused or past a limit").action(
    (id: string, flags: JsonFlag) =>
      ask("process.stop", { id }, flags, (it) => `${it.process}: ${stateOf(it)}`),
  );
}
