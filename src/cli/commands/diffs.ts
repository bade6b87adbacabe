import type { Command } from "commander";
import { coloured, renderDiff } from "../diff.ts";
import { printJson, remark } from "../output.ts";
import { asOperator, type JsonFlag, query } from "../query.ts";

export function addDiffCommand(plan: Command): void {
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
}
