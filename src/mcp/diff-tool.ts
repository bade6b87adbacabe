import { z } from "zod";
import { count, name } from "../../runtime/base/validation.ts";
import type { DiffView } from "../../runtime/protocol/diffs.ts";
import { branchLines, foldText, withoutOldPaths } from "../text/diff.ts";
import { own } from "./own-tool.ts";
import { pageOf } from "./pages.ts";
import { errorResult, textResult } from "./results.ts";

/** The marks that a file can have in a diff, each with what the agent can do about it. */
const MARKS = [
  [
    "conflict",
    "The user has changed the file or its folder since you did, so an apply would be refused. Call toolward_merge to take in their change. Or use toolward_rollback to go back to before your change, read the file again and redo the change.",
  ],
  [
    "unresolved",
    "A merge has left conflict markers in the file, so an apply would be refused. Edit the file, and take them out.",
  ],
  ["too_large", "The file was not compared. Give its path alone to see its changes."],
  [
    "changed_by_user",
    "The user has changed the file, and your version may drop that change, which you have not read. Use toolward_rollback, read the file and redo your change, or else only a person can let the apply through.",
  ],
] as const;

function textOf({ files, folded = [], branches = [], warnings = [], patch, truncated }: DiffView): string {
  return [
    ...MARKS.filter(([mark]) => files.some((file) => file[mark])).map(([mark, help]) => `[${mark}]: ${help}`),
    ...withoutOldPaths(files).map((file) =>
      [
        file.renamed_from ? `renamed ${file.renamed_from} ->` : file.change,
        file.path,
        ...MARKS.flatMap(([mark]) => (file[mark] ? `[${mark}]` : [])),
      ].join(" "),
    ),
    ...folded.map((fold) => `folded ${fold.path}/ (${foldText(fold)})`),
    ...(folded.length > 0
      ? ["[Ignored folders are folded, and are applied too. Give one as the path to open it.]"]
      : []),
    ...branches.flatMap(branchLines),
    ...warnings,
    "",
    patch,
    truncated ? "[The rest is too large to show. Call toolward_diff with a path to see a part.]" : "",
  ].join("\n");
}

export const DIFF_TOOL = own(
  {
    description: "Shows your staged changes, which the user's files do not have until they are applied.",
    readOnly: true,
    input: {
      path: z.string().optional().describe("Only this file or folder."),
      job: name.optional().describe("Only what this job changed."),
      offset: count.default(0),
      digest: name.optional().describe("Given by the page before."),
    },
  },
  async (agent, { path, job, offset, digest: expected }) => {
    const { id } = await agent.plan();
    const diff = await agent.api.call("plan.diff", { id, path, job, fold: true });
    const { file_count, branches, warnings, digest } = diff;
    if (expected !== undefined && expected !== digest)
      return errorResult("The staged files have changed since the first page. Call toolward_diff afresh.");
    if (file_count === 0 && (path || !(branches ?? warnings)))
      return textResult(
        `${job ? "That job changed nothing" : "Nothing is staged"}${path ? ` in ${path}` : ""}.`,
      );
    return pageOf(textOf(diff), offset, {
      callAt: (at) => ({ tool: "toolward_diff", input: { path, job, offset: at, digest } }),
      show: textResult,
    });
  },
);
