import { type Command, Option } from "commander";
import type { Client, Params, Result } from "../../client/index.ts";
import { fileList } from "../../text/file-list.ts";
import { visibleLine } from "../../text/visible.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";
import { pathsInPlan } from "../workspace-paths.ts";

interface ApplyFlags extends JsonFlag {
  digest?: string;
  skipIgnored?: boolean;
  merge?: boolean;
  branch?: string;
}

/** The commands that change the user's files. */
export function addApplyCommands(plan: Command): void {
  query(plan, "apply <id> [paths...]", "put a plan's changes, or only these paths, into the workspace")
    .option("--digest <digest>", "only if the changes are still those that `plan diff` showed")
    .option("--skip-ignored", "leave out what git ignores, such as installed packages")
    .option("--merge", "first merge your newer versions of its files into the plan")
    .addOption(
      new Option("--branch <name>", "commit it on a new branch, and leave the working files alone").conflicts(
        "merge",
      ),
    )
    .action(apply);

  query(plan, "undo <id>", "take back a plan's newest apply").action((id: string, flags: JsonFlag) =>
    ask("plan.undo", { id }, flags, renderUndo),
  );

  query(plan, "restore <id>", "try again to take back an apply or undo that was cut off")
    .option("--give-up", "leave the files as they are, and stop trying")
    .action((id: string, { giveUp, ...flags }: JsonFlag & { giveUp?: boolean }) =>
      ask("plan.restore", { id, give_up: giveUp }, flags, () =>
        giveUp ? "The files are left as they are." : "The files are restored.",
      ),
    );
}

async function apply(id: string, typed: string[], flags: ApplyFlags): Promise<void> {
  const { skipIgnored: skip_ignored, branch } = flags;
  const { result, merged } = await asOperator(async (client) => {
    const paths = await pathsInPlan(client, id, typed);
    const chosen = { id, digest: flags.digest, paths, skip_ignored };
    const merged = flags.merge ? await mergeCleanly(client, chosen) : undefined;
    const digest = merged?.digest ?? flags.digest;
    return { merged, result: await client.call("plan.apply", { ...chosen, digest, branch }) };
  });
  present(result, flags, () =>
    lines([
      !!merged?.merged_count && `Merged with your changes: ${fileList(merged.merged, merged.merged_count)}`,
      ...renderApply(result, branch !== undefined),
    ]),
  );
}

async function mergeCleanly(client: Client, params: Params<"plan.merge">): Promise<Result<"plan.merge">> {
  const merged = await client.call("plan.merge", params);
  const { id, unresolved, unresolved_count, checkpoint } = merged;
  if (unresolved_count === 0) return merged;
  throw new Error(
    lines([
      `Nothing was applied: your changes and the plan's overlap in ${fileList(unresolved, unresolved_count)}.`,
      `The plan now has conflict markers there. Have its agent edit them out, then: toolward plan apply ${id}`,
      !params.skip_ignored && `If only ignored files are marked: toolward plan apply ${id} --skip-ignored`,
      checkpoint && `To take the merge back: toolward plan rollback ${id} ${checkpoint}`,
    ]),
  );
}

type Line = string | false | undefined;

const lines = (all: Line[]): string => all.flatMap((line) => (line ? visibleLine(line) : [])).join("\n");

const listing = (heading: string, names: string[] = []): Line =>
  names.length > 0 && `${heading}: ${names.join(", ")}`;

function renderApply({ id, applied, ...plan }: Result<"plan.apply">, isOnBranch: boolean): Line[] {
  const files = isOnBranch ? "Your working files are as they were." : `Files changed: ${applied?.files}.`;
  const canBeUndone = !!applied?.files || !!applied?.branches.length;
  return [
    ...(applied?.warnings ?? []),
    listing("Background processes stopped", plan.stopped_processes),
    listing("Branches made", applied?.branches),
    !isOnBranch &&
      !!applied?.branches.length &&
      "To go on from one of them with these files: git symbolic-ref HEAD refs/heads/NAME && git reset",
    `Applied. ${files}${canBeUndone ? ` To take it back: toolward plan undo ${id}` : ""}`,
    plan.ended_at === null &&
      `The plan stays open. Files still staged: ${plan.changed_files}. To drop them: toolward plan discard ${id}`,
  ];
}

function renderUndo({ id, undone, ...plan }: Result<"plan.undo">): string {
  const isStagedAgain = plan.ended_at === null && undone.files > 0;
  return lines([
    listing("Background processes stopped", plan.stopped_processes),
    listing("Branches removed", undone.branches),
    listing("Branches kept, since they have moved or are in use", undone.kept_branches),
    listing("What you have since added or changed stays in", undone.left_in),
    `Undone. Files changed back: ${undone.files}.${isStagedAgain ? " Those changes are staged again." : ""}`,
    undone.applies_left > 0 &&
      `Earlier applies that stand: ${undone.applies_left}. To take the next back: toolward plan undo ${id}`,
  ]);
}
