// What an approval asks for, in a few words.

import type { ApprovalDiff } from "../../../../runtime/protocol/diffs.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { changedFilesIn } from "../../../text/diff.ts";
import { counted } from "../../format.ts";
import { readableFields } from "./fields.ts";

const PREVIEW_CHARS = 120;

export interface RollbackInput {
  before: { job: string; tool: string };
  paths: string[];
}

export interface HostInput {
  host: string;
  /** The job whose program tried, if it is known. */
  job?: string;
}

export function titleOf({ kind, tool, input }: ApprovalView): string {
  if (kind === "call") return tool;
  if (kind !== "apply") return kind === "host" ? "Reach a host" : "Roll back a plan";
  const { scope, ...diff } = input as ApprovalDiff;
  const files = counted(changedFilesIn(diff), "file");
  return scope?.branch
    ? `Put changes to ${files} on the branch ${scope.branch}`
    : `Apply changes to ${files}`;
}

export function previewOf(approval: ApprovalView): string {
  // A host is never shortened, since its end says whose it is.
  if (approval.kind === "host") return (approval.input as HostInput).host;
  const whole = subjectOf(approval);
  return whole.length > PREVIEW_CHARS ? `${whole.slice(0, PREVIEW_CHARS)}…` : whole;
}

function subjectOf({ kind, input }: ApprovalView): string {
  if (kind === "apply") {
    const { files, folded = [], branches = [] } = input as ApprovalDiff;
    const paths = [...files.slice(0, PREVIEW_CHARS), ...folded].map(({ path }) => path);
    return [...paths, ...branches.map(({ name }) => name)].join(", ");
  }
  if (kind === "rollback") return `Back to before ${(input as RollbackInput).before.tool || "a step"}`;
  const leading = readableFields(input)?.filter(({ isLeading }) => isLeading);
  return leading?.map(({ text }) => text).join(" → ") ?? JSON.stringify(input);
}
