import type { Command } from "commander";
import { visibleLine } from "../../text/visible.ts";
import { coloured, renderDiff } from "../diff.ts";
import { printJson, remark, table, when } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";

/** The commands of `toolward plan` that are about its files. */
export function addStageCommands(plan: Command): void {
  query(plan, "diff <id> [path]", "show what a plan would change, or only in one file or folder")
    .option("--patch", "print the patch alone, as `git apply` takes it")
    .action(async (id: string, path: string | undefined, { json, patch }: JsonFlag & { patch?: boolean }) => {
      const diff = await asOperator((client) => client.call("plan.diff", { id, path }));
      if (json) printJson(diff);
      // A file or pipe gets the patch unescaped, so that `git apply` accepts it.
      else if (patch && !process.stdout.isTTY) process.stdout.write(diff.patch);
      else console.log(coloured(patch ? diff.patch : renderDiff(diff)));
      if (!json && patch && diff.truncated) remark("The patch is cut short: the rest is too large to show.");
      if (!json && diff.files.some(({ conflict }) => conflict))
        remark(
          `\nAn apply would be refused: your files conflict with this. Put them back as they were, or roll the plan back: toolward plan checkpoints ${id}, then toolward plan rollback ${id} CHECKPOINT`,
        );
      else if (!json && !patch && !path && diff.file_count > 0)
        remark(`\nTo apply exactly this: toolward plan apply ${id} --digest ${diff.digest}`);
    });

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

  query(plan, "apply <id>", "put a plan's changes into the workspace, and end it")
    .option("--digest <digest>", "only if the changes are still those that `plan diff` showed")
    .action((id: string, { digest, ...flags }: JsonFlag & { digest?: string }) => apply(id, digest, flags));

  query(plan, "restore <id>", "try again to take back an apply or undo that was cut off")
    .option("--give-up", "leave the files as they are, and stop trying")
    .action((id: string, { giveUp, ...flags }: JsonFlag & { giveUp?: boolean }) =>
      ask("plan.restore", { id, give_up: giveUp }, flags, () =>
        giveUp ? "The files are left as they are." : "The files are restored.",
      ),
    );
}

async function apply(id: string, digest: string | undefined, flags: JsonFlag): Promise<void> {
  const { plan, files } = await asOperator(async (client) => ({
    plan: await client.call("plan.apply", { id, digest }),
    // A user who gives a digest has read the diff, and has seen which files it marks as changed by them.
    files: digest || flags.json ? [] : (await client.call("plan.diff", { id })).files,
  }));
  const marked = files.filter((file) => file.changed_by_user).map(({ path }) => visibleLine(path));
  const warning =
    marked.length > 0
      ? `This may have dropped changes of yours that the agent had not read, in: ${marked.join(", ")}\n`
      : "";
  present(
    plan,
    flags,
    ({ changed_files }) =>
      `${warning}Applied. Files changed: ${changed_files}. To take it back: toolward plan undo ${id}`,
  );
}
