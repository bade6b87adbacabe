// Says what an apply, a merge or an undo has really done.
import type { Result } from "../../../runtime/protocol/methods.ts";
import { fileList } from "../../text/file-list.ts";
import type { Message } from "../actions.ts";
import { counted } from "../format.ts";

type Sentence = string | false | undefined;

const listing = (heading: string, names: string[] = []): Sentence =>
  names.length > 0 && `${heading}: ${fileList(names, names.length)}.`;

/** A message with a warning stays until it is dismissed. */
function messageFrom(sentences: Sentence[], warnings: Sentence[]): Message {
  return { text: [...sentences, ...warnings].filter(Boolean).join(" "), isError: warnings.some(Boolean) };
}

export function applyOutcome(result: Result<"plan.apply">): Message {
  const { applied: { files = 0, branches = [], warnings = [] } = {}, ended_at, changed_files } = result;
  return messageFrom(
    [
      files > 0
        ? `Applied: ${counted(files, "file")} changed in the workspace.`
        : "Applied. No file in the workspace has changed.",
      listing("Branches made", branches),
      listing("Background processes stopped", result.stopped_processes),
      !ended_at && `The plan stays open, with ${counted(changed_files, "file")} still staged.`,
    ],
    warnings,
  );
}

export function mergeOutcome({ merged_count, unresolved, unresolved_count }: Result<"plan.merge">): Message {
  return messageFrom(
    [
      merged_count > 0
        ? `Merged: the plan has your changes to ${counted(merged_count, "file")}. Nothing is applied yet.`
        : "No file needed merging.",
    ],
    [
      unresolved_count > 0 &&
        `Your changes and the plan's overlap, so there are conflict markers in: ${fileList(unresolved, unresolved_count)}.`,
    ],
  );
}

export function undoOutcome({ undone, ended_at, stopped_processes }: Result<"plan.undo">): Message {
  return messageFrom(
    [
      undone.files > 0 ? `Undone: ${counted(undone.files, "file")} changed back.` : "Undone.",
      !ended_at && undone.files > 0 && "Those changes are staged again.",
      listing("Branches removed", undone.branches),
      listing("Background processes stopped", stopped_processes),
      undone.applies_left > 0 && `Earlier applies that stand: ${undone.applies_left}.`,
    ],
    [
      listing("Branches kept, since they have moved or are in use", undone.kept_branches),
      listing("What you have since added or changed stays in", undone.left_in),
    ],
  );
}
