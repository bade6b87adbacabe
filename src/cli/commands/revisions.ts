import type { Command } from "commander";
import { table, when } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

/** The commands that change a stage without a job. */
export function addRevisionCommands(plan: Command): void {
  query(plan, "checkpoints <id>", "list the states that a plan can be rolled back to").action(
    (id: string, flags: JsonFlag) =>
      ask("plan.checkpoints", { id }, flags, ({ checkpoints }) =>
        table(
          checkpoints,
          {
            id: (it) => it.id,
            made: (it) => when(it.created_at),
            "before job": (it) => it.job,
            tool: (it) => it.tool,
          },
          "The plan has written nothing.",
        ),
      ),
  );

  query(plan, "rollback <id> <checkpoint>", "restore a plan's stage to a checkpoint").action(
    (id: string, checkpoint: string, flags: JsonFlag) =>
      ask(
        "plan.rollback",
        { id, checkpoint },
        flags,
        ({ changed_files }) => `Rolled back. Files that the plan now changes: ${changed_files}.`,
      ),
  );
}
