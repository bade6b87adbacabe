// How the CLI and the page speak of an operator's grant.
import type { GrantScope, GrantView } from "../../runtime/protocol/operator-grants.ts";
import type { ApprovalView } from "../../runtime/protocol/shapes.ts";

/** The plan's id, the session's id or the project's folder. */
export const grantPlace = (grant: GrantView): string =>
  grant.scope === "project" ? (grant.workspace ?? "") : grant[grant.scope];

export const revokedText = (grant: GrantView): string =>
  `Revoked the grant of ${grant.name} for the ${grant.scope} ${grantPlace(grant)}.`;

const PLACES: Record<GrantScope, string> = {
  plan: "this plan",
  session: "every plan of this session",
  project: "every session in this folder",
};

/** What remembering an approval would allow, to be read before it is done. */
export function rememberingText(
  { kind, tool, rules }: Pick<ApprovalView, "kind" | "tool" | "rules">,
  scope: GrantScope,
): string {
  if (kind === "host") return `In ${PLACES[scope]}, programs may reach ${tool.replace(/^host:/, "")}.`;
  const opensPlans = scope !== "plan" && rules.includes("thresholds.start_execute");
  const firstChange = opensPlans ? " A plan whose first change it is goes on to other changes unasked." : "";
  return `In ${PLACES[scope]}, ${tool} may be called with any input, until the tool changes.${firstChange} Rules and caps still hold.`;
}
