// The approvals that the operator asked to have remembered. `approval.decide` makes them.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name } from "../base/validation.ts";
import { limit, next_cursor, operator, paging } from "./method.ts";
import { grantScope } from "./shapes.ts";

const id = z.string();

const grant = z.object({
  id,
  kind: z.enum(["tool", "host"]),
  name: z
    .string()
    .describe("The tool's name, or the host. A host without a port stands for its ports 80 and 443."),
  version: z.string().nullable().describe("The one version of the tool that it covers."),
  outdated: z.boolean().describe("The tool has changed or gone, so the grant answers nothing now."),
  scope: grantScope.describe("Whether it holds for `plan`, for `session` or for `workspace`."),
  plan: id,
  session: id,
  workspace: z.string().nullable(),
  approval: id.describe("The approval that it was made from."),
  created_at: z.string(),
});

export type GrantView = z.infer<typeof grant>;
export type GrantScope = z.infer<typeof grantScope>;

export const GRANT_METHODS = {
  "grant.list": operator(
    "The grants that have not ended, newest first.",
    { ...paging, limit: limit(LIMITS.operator_grants) },
    z.object({ grants: z.array(grant), next_cursor }),
  ),
  "grant.preview": operator(
    "The other pending approvals that `remember` on these would answer now, oldest first. It decides nothing.",
    { ids: z.array(name).min(1).max(LIMITS.page_rows), remember: grantScope, limit: paging.limit },
    z.object({
      approvals: z.array(
        z.object({
          id,
          session: id,
          plan: id,
          tool: z.string(),
          subject: z.string().describe("Its command, path or host."),
        }),
      ),
      count: z.number().describe("Of all of them, also those past `limit`."),
    }),
  ),
  "grant.revoke": operator(
    "Ends a grant at once: queued calls and retries ask again, and connections to its host are closed.",
    { id: name },
    grant,
  ),
};
