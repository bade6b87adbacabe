import { type Command, Option } from "commander";
import { ellipsized } from "../../../runtime/base/ellipsized.ts";
import { formatUsd } from "../../../runtime/base/money.ts";
import {
  type ChangedFiles,
  type RollbackPreview,
  STORY_FILTERS,
  type StoryRow,
} from "../../../runtime/protocol/story.ts";
import type { Params, Result } from "../../client/index.ts";
import { counted } from "../../text/counted.ts";
import {
  branchesText,
  byCaller,
  CHANGE_SIGNS,
  otherFilesText,
  outcomeOf,
  titleOf,
} from "../../text/story.ts";
import { visibleLine, withPlainSpaces } from "../../text/visible.ts";
import { wholeNumber } from "../arguments.ts";
import { block, type Cells, table, when } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

const TITLE_CHARS = 70;
const NAMED_FILES = 3;

function fileLines(files: ChangedFiles, most: number): string[] {
  const named = files.listed
    .slice(0, most)
    .map(
      ({ path, change, files }) =>
        `${CHANGE_SIGNS[change]}${visibleLine(path)}${files ? ` (${counted(files, "file")})` : ""}`,
    );
  return [...named, otherFilesText(files, named.length)].filter(Boolean);
}

function costOf({ type, cost, models }: StoryRow): string {
  if (type === "model_requests") return formatUsd(models?.cost ?? 0);
  return [cost > 0 && formatUsd(cost), models && `${formatUsd(models.cost)} on models`]
    .filter(Boolean)
    .join(" + ");
}

const COLUMNS: Cells<StoryRow> = {
  time: (it) => when(it.at),
  job: (it) => (it.type === "job" ? it.id : ""),
  step: (it) => (it.parent ? "↳ " : "") + ellipsized(titleOf(it), TITLE_CHARS),
  outcome: (it) =>
    [outcomeOf(it)?.text, it.taken_back && (it.type === "plan.rolled_back" ? "undone" : "taken back")]
      .filter(Boolean)
      .join(", "),
  cost: costOf,
  checkpoint: (it) => it.checkpoint ?? (it.undo_checkpoint && `${it.undo_checkpoint} undoes it`),
  files: (it) => it.files && fileLines(it.files, NAMED_FILES).join(" "),
};

function callersFirst(rows: StoryRow[]): StoryRow[] {
  const calls = byCaller(rows);
  const under = (id: string): StoryRow[] => (calls.get(id) ?? []).flatMap((row) => [row, ...under(row.id)]);
  return under("");
}

function describeStory({ rows, open_jobs, earlier, later, is_pruned }: Result<"plan.story">): string {
  const isWhole = earlier === undefined && later === undefined && !is_pruned;
  const unlisted = open_jobs.count - open_jobs.listed.length;
  return [
    earlier !== undefined
      ? `There is more before: add --before ${earlier}`
      : is_pruned && "A prune has removed what came before.",
    table(
      callersFirst([...rows, ...open_jobs.listed]),
      COLUMNS,
      isWhole ? "No rows." : "This part of the story has no such row.",
    ),
    unlisted > 0 && `Not listed: ${counted(unlisted, "more job")} that have not ended.`,
    later !== undefined && `There is more after: add --after ${later}`,
  ]
    .filter(Boolean)
    .join("\n");
}

export function describePreview({
  taken_back,
  brought_back,
  files,
  branches,
  processes,
  crosses_apply,
}: RollbackPreview): string {
  const steps = (verb: string, { count, listed }: RollbackPreview["taken_back"]): string | false => {
    const earlier = count > listed.length ? [`${count - listed.length} earlier ones, and:`] : [];
    return (
      count > 0 &&
      block(
        `It would ${verb} ${counted(count, "step")}:`,
        [...earlier, ...listed.map((it) => visibleLine(titleOf(it)))].join("\n"),
      )
    );
  };
  return [
    steps("take back", taken_back),
    steps("bring back", brought_back),
    files.count === 0
      ? "It would change no file."
      : block(`It would change ${counted(files.count, "file")}:`, fileLines(files, Infinity).join("\n")),
    branches.length > 0 && visibleLine(branchesText(branches)),
    processes.length > 0 && block("It would first stop:", processes.map(visibleLine).join("\n")),
    crosses_apply &&
      "What has been applied since stays in the workspace. The plan would hold the changes that reverse it.",
  ]
    .filter(Boolean)
    .join("\n");
}

export function addStoryCommands(plan: Command): void {
  query(plan, "story <id>", "tell what a plan did, step by step")
    .addOption(new Option("--show <rows>", "which rows").choices(STORY_FILTERS))
    .option("--text <text>", "only rows with this in their tool, command, reason or paths")
    .option("--limit <n>", "at most this many rows", wholeNumber)
    .option("--before <n>", "the rows before this cursor", wholeNumber)
    .option("--after <n>", "the rows after this cursor, or from the start with 0", wholeNumber)
    .action((id: string, { json, ...params }: JsonFlag & Omit<Params<"plan.story">, "id">) =>
      ask("plan.story", { id, ...params }, { json }, describeStory),
    );

  query(plan, "screen <id>", "print what the terminal of a plan's wrapped program shows").action(
    (id: string, flags: JsonFlag) =>
      ask("wrap.screen", { plan: id }, flags, ({ screen, has_gaps }) =>
        [
          ...(has_gaps
            ? ["(Some output came too fast to follow, so parts of this screen may be wrong.)"]
            : []),
          ...(screen?.is_cut ? ["(Earlier output is left out.)"] : []),
          ...(screen?.lines ?? []).map((spans) =>
            withPlainSpaces(spans.map(({ text }) => text).join("")).trimEnd(),
          ),
        ].join("\n"),
      ),
  );
}
