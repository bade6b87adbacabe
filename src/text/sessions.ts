// A session in words, the same on the command line and in the page.
import type { CapView } from "../../runtime/protocol/session-view.ts";
import type { SessionView } from "../../runtime/protocol/shapes.ts";

/** What the operator most needs to know comes first, and the liveness last. */
export function sessionStates({ state, liveness, paused, blocked, locked_out }: SessionView): string[] {
  if (state === "revoked" && locked_out) return ["locked_out"];
  if (liveness === "ended") return ["ended"];
  return [...(blocked ? ["blocked"] : []), ...(paused ? ["paused"] : []), liveness];
}

/** Whose cap it is, such as "profile ci, per plan". */
export function capSource({ scope, profile }: CapView): string {
  if (profile) return `profile ${profile}, per ${scope}`;
  return { plan: "the plan's budget", session: "its own cap", day: "daily cap of all agents" }[scope];
}
