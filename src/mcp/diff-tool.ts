import { z } from "zod";
import { count, name } from "../../runtime/base/validation.ts";
import { own } from "./own-tool.ts";
import { pageOf } from "./pages.ts";
import { errorResult, textResult } from "./results.ts";

/** The marks that a file can have in a diff, each with what the agent can do about it. */
const MARKS = [
  [
    "conflict",
    "The user has changed the file or its folder since you did, so an apply would be refused. Use toolward_rollback to go back to before your change, read the file again and redo the change.",
  ],
  [
    "changed_by_user",
    "The user has changed the file, and your version may drop that change, which you have not read. Use toolward_rollback, read the file and redo your change, or else only a person can let the apply through.",
  ],
] as const;

export const DIFF_TOOL = own(
  {
    description: "Shows your staged changes, which the user's files do not have until they are applied.",
    readOnly: true,
    input: {
      path: z.string().optional().describe("Only this file or folder."),
      offset: count.default(0),
      digest: name.optional().describe("Given by the page before."),
    },
  },
  async (agent, { path, offset, digest: expected }) => {
    const { id } = await agent.plan();
    const { files, patch, truncated, digest } = await agent.api.call("plan.diff", { id, path });
    if (expected !== undefined && expected !== digest)
      return errorResult("The staged files have changed since the first page. Call toolward_diff afresh.");
    if (files.length === 0) return textResult(path ? `Nothing is staged in ${path}.` : "Nothing is staged.");
    const text = [
      ...MARKS.filter(([mark]) => files.some((file) => file[mark])).map(
        ([mark, help]) => `[${mark}]: ${help}`,
      ),
      ...files.map((file) =>
        [file.change, file.path, ...MARKS.flatMap(([mark]) => (file[mark] ? `[${mark}]` : []))].join(" "),
      ),
      "",
      patch,
      truncated ? "[The rest is too large to show. Call toolward_diff with a path to see a part.]" : "",
    ].join("\n");
    return pageOf(text, offset, {
      callAt: (at) => ({ tool: "toolward_diff", input: { path, offset: at, digest } }),
      show: textResult,
    });
  },
);
