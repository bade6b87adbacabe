// The methods that show what a plan changes.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name } from "../base/validation.ts";
import { anyone, next_cursor, paging } from "./method.ts";

const mark = (meaning: string) => z.literal(true).optional().describe(meaning);
const share = (meaning: string) => z.number().optional().describe(meaning);

const file = z.object({
  path: z.string(),
  change: z.enum(["added", "modified", "deleted"]),
  renamed_from: z
    .string()
    .optional()
    .describe("Only with `fold`: the old path of this added file, which is listed too, as deleted."),
  changed_by_user: mark(
    "The user has changed it, the agent has not read that change, and an apply may drop it.",
  ),
  conflict: mark(
    "Only from `plan.diff`: the user has since changed it or its folder, so an apply would be refused.",
  ),
  unresolved: mark("A merge has left conflict markers in it, so an apply would be refused."),
  too_large: mark(
    "Only with `fold`: it was not read, and the patch shows it as binary. It may be read if it is named alone.",
  ),
});

const fold = z.object({
  path: z.string(),
  files: z.number(),
  bytes: z.number().describe("Of the new versions and the deleted files."),
  folders: share("How many of its `files` are no files but folders, such as empty ones."),
  modified: share("How many of its files were there before, and are changed."),
  deleted: share("How many of its files are deleted."),
  conflicts: share("How many of its files are in conflict."),
});

export const branch = z.object({
  name: z.string(),
  tip: z.string(),
  commits: z
    .array(z.object({ id: z.string(), subject: z.string() }))
    .describe("Newest first. A long list is cut."),
  commit_count: z.number(),
});

const digest = z.string().describe("Names these exact changes.");

export const diff = z.object({
  files: z.array(file),
  file_count: z.number().describe("With the files that are folded or cut."),
  folder_count: share(
    "How many of those are folders: empty ones, or ones with a new mode. A plan's `changed_files` are the rest.",
  ),
  folded: z
    .array(fold)
    .optional()
    .describe("Only with `fold`: ignored folders, whose files are not in `files` or `patch`."),
  branches: z.array(branch).optional().describe("The branches that an apply would make, if any."),
  warnings: z
    .array(z.string())
    .optional()
    .describe("Why some of the plan's commits cannot be applied, and where a branch differs from the files."),
  patch: z.string(),
  truncated: z.boolean().describe("The patch or the list of files is cut short."),
  digest,
});

const patchPage = z.object({
  patch_base64: z.string(),
  left_out: z.array(z.string()).describe("Empty folders, and changes of mode that git does not record."),
  digest,
  next_cursor,
});

export type DiffView = z.infer<typeof diff>;
export type ListedFile = z.infer<typeof file>;
export type Fold = z.infer<typeof fold>;
export type ListedBranch = z.infer<typeof branch>;
export type PatchPage = z.infer<typeof patchPage>;

/** How an apply differs from one that puts all changes in the working files. */
export interface ApplyScope {
  paths?: string[];
  skip_ignored?: boolean;
  branch?: string;
}

/** The input of an apply's approval. */
export type ApprovalDiff = DiffView & {
  scope?: ApplyScope;
  /** With a `scope`, `digest` names only that. This names all of the plan's changes, as `plan.diff` does. */
  plan_digest?: string;
};

const path = z.string().max(LIMITS.path_bytes);
const part = {
  id: name,
  paths: z.array(path).max(LIMITS.list_entries).optional(),
  job: name.optional(),
  revision: z.int().min(1).optional(),
};

export const DIFF_METHODS = {
  "plan.diff": anyone(
    "What an apply would change or, for an applied plan, did. With `path` or `paths`: only in those files or folders. With `job`: what that job changed. With `revision`: what that revision of the stage did. `fold` sums up ignored folders, opens those that are named, and finds renames.",
    {
      ...part,
      path: path.optional(),
      fold: z.boolean().optional(),
      context: count.max(LIMITS.page_rows).optional().describe("The unchanged lines around each change: 3."),
      patch_files: count.optional().describe("Only this many files, the first by path, get a patch."),
    },
    diff,
  ),
  "plan.patch": anyone(
    "The same changes as a patch that `git apply` takes whole, in pages, which must all have one `digest`. It is refused if it cannot hold a file.",
    { ...part, skip_ignored: z.boolean().optional(), cursor: paging.cursor },
    patchPage,
  ),
};
