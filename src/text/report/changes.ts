import type { FileListing, ReportedApply, ReportView } from "../../../runtime/protocol/report.ts";
import { counted } from "../counted.ts";
import { commitText, foldText, withoutOldPaths } from "../diff.ts";
import {
  byProject,
  code,
  type Detail,
  type Entry,
  inWords,
  joined,
  type Phrase,
  phrase,
  prose,
  type Section,
  unlisted,
  who,
} from "./outline.ts";

type Change = ReportView["changes"][number];

const andMore = (amount: number, noun: string): Detail[] =>
  amount > 0 ? [{ text: [`and ${counted(amount, `more ${noun}`)}`] }] : [];

export function fileDetails({
  files,
  file_count,
  folded = [],
  branches = [],
  unreadable,
}: FileListing): Detail[] {
  if (unreadable) return [{ text: phrase`Its files cannot be listed: ${prose(unreadable)}` }];
  const listed = folded.reduce((sum, fold) => sum + fold.files, files.length);
  return [
    ...withoutOldPaths(files).map(({ path, change, renamed_from }) =>
      renamed_from
        ? { mark: "renamed", text: phrase`${code(renamed_from)} to ${code(path)}` }
        : { mark: change, text: [code(path)] },
    ),
    ...folded.map((fold) => ({ mark: "folded", text: phrase`${code(`${fold.path}/`)}: ${foldText(fold)}` })),
    ...andMore(file_count - listed, "file"),
    ...branches.flatMap(({ name, commits, commit_count }) => [
      { mark: "branch", text: phrase`${code(name)}: ${counted(commit_count, "commit")}` },
      ...commits.map((commit) => ({ mark: "commit", text: [prose(commitText(commit))] })),
      ...andMore(commit_count - commits.length, "commit"),
    ]),
  ];
}

function applyText({ type, files, branches }: ReportedApply): Phrase {
  const amount = `${counted(files, "file")} ${files === 1 ? "was" : "were"}`;
  if (type === "plan.undone")
    return [files > 0 ? `${amount} changed back by an undo` : "the apply was undone"];
  const names = joined(
    branches.map((branch) => [code(branch)]),
    ", ",
  );
  const onBranch = phrase`the ${branches.length === 1 ? "branch" : "branches"} ${names}`;
  if (files === 0) return phrase`its work was put on ${onBranch}`;
  return branches.length > 0 ? phrase`${amount} applied, with commits on ${onBranch}` : [`${amount} applied`];
}

function outcomeOf({ applies, state, file_count, branches }: Change): string {
  const last = applies.at(-1);
  if (last?.type === "plan.undone") return file_count > 0 || branches ? "partly_undone" : "undone";
  if (state !== "applied") return "partly_applied";
  return applies.every(({ files }) => files === 0) ? "on_a_branch" : "applied";
}

function changeEntry(plan: Change): Entry {
  const { id, applies, apply_count, state } = plan;
  const earlier = apply_count - applies.length;
  const before =
    earlier > 0 ? `after ${counted(earlier, "earlier apply or undo", "earlier applies and undos")}, ` : "";
  const isOpen = state === "open" || state === "paused";
  const mark = outcomeOf(plan);
  const details = fileDetails(plan);
  const isForgotten = details.length === 0 && mark === "applied";
  return {
    mark,
    text: phrase`${who(plan)}: ${before}${joined(applies.map(applyText), ", then ")}`,
    note: isOpen
      ? ["The plan is still open."]
      : isForgotten
        ? ["The list of its files is no longer kept."]
        : undefined,
    at: applies.at(-1)?.at,
    details,
    link: { label: "See", path: mark === "undone" ? `plans/${id}` : `plans/${id}/changes` },
    commands:
      details.length === 0
        ? undefined
        : [...(isOpen ? [] : [`toolward plan diff ${id}`]), `toolward plan undo ${id}`],
  };
}

export function changedSection({ changes, change_count, waiting }: ReportView): Section {
  const staged = waiting.unapplied_plan_count > 0 ? " Staged work is listed under what waits." : "";
  const undone = changes.filter((plan) => outcomeOf(plan) === "undone").length;
  const counts = inWords([
    change_count > undone && `${counted(change_count - undone, "plan")} applied`,
    undone && `${counted(undone, "plan")} undone`,
  ]);
  const isCut = change_count > changes.length;
  return {
    title: "Changed",
    summary:
      change_count === 0
        ? `Nothing was applied or undone in this period.${staged}`
        : `${isCut ? `${counted(change_count, "plan")} applied or undone` : counts}.`,
    groups: byProject(changes.map((plan) => [plan, changeEntry(plan)])),
    unlisted: unlisted(changes, change_count, "plan", {
      link: { label: "Plans", path: "plans?state=applied" },
      commands: ["toolward plan list --state applied"],
    }),
  };
}
