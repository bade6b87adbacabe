import type { SessionView } from "../../../../runtime/protocol/shapes.ts";
import { client } from "../../live.ts";
import { Action } from "../../parts/basics.tsx";
import { Revoke } from "./revoke.tsx";
import { SetCap } from "./set-cap.tsx";
import { nameOf, type SessionProps } from "./standing.tsx";

function afterResume(session: SessionView): string {
  if (session.blocked) return `${nameOf(session)} is still blocked: ${session.blocked.reason}`;
  return `${nameOf(session)} ${session.paused ? "is still paused" : "may go on"}.`;
}

const afterPause = (session: SessionView): string =>
  `${nameOf(session)} is paused: ${session.made_by === "wrap" ? "its program is stopped, and its work is kept" : "running calls finish, and new ones wait"}.`;

export const ResetBreaker = ({ session: { id } }: SessionProps) => (
  <Action subject={id} run={() => client.call("session.resume", { id, only: "breaker" })} done={afterResume}>
    Reset breaker
  </Action>
);

export const Readmit = ({ session: { id } }: SessionProps) => (
  <Action
    subject={id}
    run={() => client.call("session.readmit", { id })}
    done="Its client gets a new session when it next starts."
  >
    Readmit
  </Action>
);

export function Controls({ session }: SessionProps) {
  const { id, paused, liveness } = session;
  if (liveness === "ended") return null;
  return (
    <>
      <Action
        subject={id}
        kind={paused ? "pause primary" : "pause"}
        run={() =>
          paused ? client.call("session.resume", { id, only: "pause" }) : client.call("session.pause", { id })
        }
        done={paused ? afterResume : afterPause}
      >
        {paused ? "Resume" : "Pause"}
      </Action>
      <SetCap session={session} />
      <Revoke session={session} />
    </>
  );
}
