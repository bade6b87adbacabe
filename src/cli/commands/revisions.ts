import type { Command } from "commander";
import type { MergeView } from "../../../runtime/protocol/revisions.ts";
import { fileList } from "../../text/file-list.ts";
import { table, when } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";
import { pathsInPlan } from "../workspace-paths.ts";
import { describePreview } from "./story.ts";

type MergeFlags = JsonFlag & { digest?: string; skipIgnored?: boolean };

function describeMerge(merge: MergeView): string {
  const { id, checkpoint, merged, merged_count, unresolved, unresolved_count } = merge;
  const lines = [checkpoint ? "Merged your changes into the plan." : "There was nothing to merge."];
  if (merged_count > 0) lines.push(`Files merged: ${fileList(merged, merged_count)}`);
  if (unresolved_count > 0)
    lines.push(
      `Your changes and the plan's overlap in: ${fileList(unresolved, unresolved_count)}`,
      "Conflict markers in the plan's versions block an apply of those files. Have the agent resolve them.",
    );
  if (checkpoint) lines.push(`To take the merge back: toolward plan rollback ${id} ${checkpoint}`);
  return lines.join("\n");
}

/** The commands that change a stage without a job. */
export function addRevisionCommands(plan: Command): void {
  query(plan, "checkpoints <id>", "list the states that a plan can be rolled back to").action(
    (id: string, flags: JsonFlag) =>
      ask("plan.checkpoints", { id, all: true }, flags, ({ checkpoints }) =>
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

  query(plan, "merge <id> [paths...]", "bring your newer versions of a plan's files into its stage")
    .option("--digest <digest>", "only if the changes are still those that `plan diff` showed")
    .option("--skip-ignored", "leave out what the workspace's ignore files name")
    .action(async (id: string, typed: string[], { digest, skipIgnored, ...flags }: MergeFlags) => {
      const merge = await asOperator(async (client) => {
        const paths = await pathsInPlan(client, id, typed);
        return client.call("plan.merge", { id, digest, paths, skip_ignored: skipIgnored });
      });
      present(merge, flags, describeMerge);
    });

  query(plan, "rollback <id> <checkpoint>", "restore a plan's stage to a checkpoint")
    .option("--dry-run", "only say which steps and files it would take back")
    .action((id: string, checkpoint: string, { dryRun, ...flags }: JsonFlag & { dryRun?: boolean }) =>
      dryRun
        ? ask("plan.preview_rollback", { id, checkpoint }, flags, describePreview)
        : ask(
            "plan.rollback",
            { id, checkpoint },
            flags,
            ({ changed_files, checkpoint: taken }) =>
              `Rolled back. Files that the plan now changes: ${changed_files}. To take it back: toolward plan rollback ${id} ${taken}`,
          ),
    );
}
