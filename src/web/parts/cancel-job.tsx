import type { ComponentChildren as Children } from "preact";
import type { JobView } from "../../../runtime/protocol/shapes.ts";
import { client } from "../live.ts";
import { Action } from "./basics.tsx";

function outcomeOf({ state, ended_at }: JobView): string {
  if (state === "cancelled") return "The job is cancelled.";
  return ended_at ? `The job had already ended: ${state}.` : "The job is being stopped.";
}

export const CancelJob = ({ id, children }: { id: string; children: Children }) => (
  <Action subject={id} run={() => client.call("job.cancel", { id, wait_ms: 0 })} done={outcomeOf}>
    {children}
  </Action>
);
