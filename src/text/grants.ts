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
  { kind, tool }: Pick<ApprovalView, "kind" | "tool">,
  scope: GrantScope,
): string {
  return kind === "host"
    ? `In ${PLACES[scope]}, programs may reach ${tool.replace(/^host:/, "")}.`
    : `In ${PLACES[scope]}, ${tool} may be called with any input, until the tool changes. Rules and caps still hold.`;
}
