// Finds where a plan's commits end, and brings their objects out of the jail.

import { messageOf, quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { CheckedObjects } from "./checked-objects.ts";
import { inputOf } from "./git.ts";
import type { JailedGit, Refs } from "./jailed-git.ts";
import type { StagedGit } from "./staged-git.ts";

/** A branch that the plan has made or moved, or its detached HEAD. */
export interface Tip {
  /** Undefined for a detached HEAD. */
  branch: string | undefined;
  id: string;
  /** Whether the plan made the branch. */
  isNew: boolean;
  isHead: boolean;
}

export interface Tips {
  /** All of their objects are checked. */
  tips: Tip[];
  /** The plan's HEAD, if that is not where it would be without the plan. It has no id on an unborn branch. */
  moved_head?: { id?: string };
  warnings: string[];
}

const REASON_CHARS = 300;

export function cannotApply(error: unknown, tip?: Tip): string {
  const place = !tip ? "" : ` on ${tip.branch === undefined ? "its detached HEAD" : quote(tip.branch)}`;
  const reason = messageOf(error)
    .replace(/^(fatal|error|warning): |\.$/g, "")
    .slice(0, REASON_CHARS);
  return `The plan's commits${place} cannot be applied: ${reason.replace(/\p{C}/gu, "?")}.`;
}

/** `received` holds the ids whose objects `checked` has already, and gets the new ones. */
export async function receiveTips(
  staged: StagedGit,
  jailed: JailedGit,
  checked: CheckedObjects,
  received: Set<string>,
): Promise<Tips> {
  const files = await staged.files();
  const [now, before] = [await jailed.refsOf("now", files.now), await jailed.refsOf("before", files.before)];
  const changed = changedTips(now, before);
  const warnings = now.complaint === before.complaint || !now.complaint ? [] : [cannotApply(now.complaint)];
  if (changed.length > LIMITS.plan_branches)
    throw new Error(`it has changed more than ${LIMITS.plan_branches} branches`);

  const tips: Tip[] = [];
  for (const tip of changed) {
    try {
      if (!received.has(tip.id)) {
        const revisions = await inputOf([tip.id, ...received.values().map((id) => `^${id}`)]);
        await jailed.pack(Buffer.concat([revisions, checked.known]), (pack) => checked.receive(pack));
        await checked.check(tip.id);
        received.add(tip.id);
      }
      tips.push(tip);
    } catch (error) {
      warnings.push(cannotApply(error, tip));
    }
  }
  return { tips, moved_head: now.head.id === before.head.id ? undefined : now.head, warnings };
}

/** The one that HEAD is at comes first. */
function changedTips({ branches, head }: Refs, before: Refs): Tip[] {
  const tips: Tip[] = [...branches]
    .filter(([branch, id]) => before.branches.get(branch) !== id)
    .map(([branch, id]) => ({
      branch,
      id,
      isNew: !before.branches.has(branch),
      isHead: branch === head.branch,
    }));
  if (head.branch === undefined && head.id && head.id !== before.head.id)
    tips.push({ branch: undefined, id: head.id, isNew: false, isHead: true });
  return tips.sort((a, b) => +b.isHead - +a.isHead);
}
