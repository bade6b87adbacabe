import type { Command } from "commander";
import { visibleLine } from "../../text/visible.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";

/** The commands that change the user's files. */
export function addApplyCommands(plan: Command): void {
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
