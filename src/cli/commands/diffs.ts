import type { Command } from "commander";
import { RequestError } from "../../../runtime/base/errors.ts";
import type { DiffView, PatchPage } from "../../../runtime/protocol/diffs.ts";
import type { Client, Params } from "../../client/index.ts";
import { counted } from "../../text/counted.ts";
import { endedText } from "../../text/diff.ts";
import { visibleLine } from "../../text/visible.ts";
import { wholeNumber } from "../arguments.ts";
import { coloured, renderDiff } from "../diff.ts";
import { printJson, remark } from "../output.ts";
import { asOperator, type JsonFlag, query } from "../query.ts";

interface DiffFlags extends JsonFlag {
  job?: string;
  fold?: boolean;
  context?: number;
  patch?: boolean;
  skipIgnored?: boolean;
}

const NAMED_PATHS = 20;

export function addDiffCommand(group: Command): void {
  query(group, "diff <id> [paths...]", "show what a plan would change, or only in some files or folders")
    .option("--job <id>", "only what this job changed")
    .option("--fold", "sum up ignored folders, and find renames (the default, except with --json)")
    .option("--no-fold", "list the files in ignored folders too")
    .option("--context <lines>", "the unchanged lines to show around each change (default: 3)", wholeNumber)
    .option("--patch", "print the whole patch alone, as `git apply` takes it")
    .option("--skip-ignored", "with --patch: leave out ignored files and folders")
    .action(async (id: string, paths: string[], flags: DiffFlags) => {
      const { json, job, context, fold = !json, patch, skipIgnored: skip_ignored } = flags;
      const isPatch = patch && !json;
      if (skip_ignored && !isPatch)
        throw new RequestError(
          "invalid_params",
          "--skip-ignored goes only with --patch, and without --json.",
        );
      if (isPatch && context !== undefined)
        throw new RequestError("invalid_params", "--context does not go with --patch.");
      if (isPatch) return asOperator((client) => printPatch(client, { id, paths, job, skip_ignored }));

      const [diff, plan] = await asOperator((client) =>
        Promise.all([
          client.call("plan.diff", { id, paths, job, fold, context }),
          client.call("plan.get", { id }),
        ]),
      );
      if (json) return printJson(diff);
      console.log(coloured(renderDiff(diff, `toolward plan diff ${id}${job ? ` --job ${job}` : ""}`)));
      if (paths.length > 0 && diff.file_count === 0)
        remark(
          `Nothing is changed at ${visibleLine(paths.join(", "))}. For all changes: toolward plan diff ${id}`,
        );
      const isWhole = paths.length === 0 && !job;
      const speaksForItself = plan.state === "applied" && (diff.file_count > 0 || plan.changed_files === 0);
      const next = plan.ended_at
        ? isWhole && !speaksForItself && endedText(plan, diff)
        : nextStep(id, diff, isWhole);
      if (next) remark(`\n${next}`);
    });
}

function nextStep(id: string, diff: DiffView, isWhole: boolean): string | undefined {
  const { files, folded = [], file_count, branches, digest } = diff;
  const skipping = folded.some((fold) => fold.conflicts)
    ? `\nTo leave the folds out: toolward plan apply ${id} --skip-ignored`
    : "";
  if (files.some((file) => file.conflict) || folded.some((fold) => fold.conflicts))
    return `An apply would be refused: your files conflict with this. To take your changes into the plan: toolward plan merge ${id}${skipping}\nOr roll the plan back: toolward plan checkpoints ${id}, then toolward plan rollback ${id} CHECKPOINT`;
  if (files.some((file) => file.unresolved))
    return "An apply is refused until the conflict markers are taken out.";
  const isApplicable = isWhole && (file_count > 0 || branches);
  return isApplicable ? `To apply exactly this: toolward plan apply ${id} --digest ${digest}` : undefined;
}

/** Prints nothing until it has all pages, so that a pipe never gets a part of the patch. */
async function printPatch(client: Client, params: Params<"plan.patch">): Promise<void> {
  const pages: Buffer[] = [];
  const leftOut: string[] = [];
  let [cursor, digest]: [number | undefined, string | undefined] = [0, undefined];
  while (cursor !== undefined) {
    const page: PatchPage = await client.call("plan.patch", { ...params, cursor });
    if (page.digest !== (digest ?? page.digest))
      throw new RequestError(
        "conflict",
        "The plan changed while its patch was read. Pause it, and try again.",
      );
    pages.push(Buffer.from(page.patch_base64, "base64"));
    leftOut.push(...page.left_out);
    ({ next_cursor: cursor, digest } = page);
  }
  // A file or pipe gets the patch unescaped, so that `git apply` accepts it.
  for (const page of pages) process.stdout.write(process.stdout.isTTY ? coloured(`${page}`) : page);
  if (leftOut.length > 0)
    remark(
      `git records no empty folders, and only whether a file is executable. So the patch leaves out ${counted(leftOut.length, "change")}: ${visibleLine(leftOut.slice(0, NAMED_PATHS).join(", "))}`,
    );
}
