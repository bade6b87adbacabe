import type { SessionView } from "../../../../runtime/protocol/shapes.ts";
import { client } from "../../live.ts";
import { Action } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { Line } from "../../parts/text.tsx";
import { Revoke } from "./revoke.tsx";
import { SetCap } from "./set-cap.tsx";
import { nameOf, type SessionProps } from "./standing.tsx";

function afterResume(session: SessionView): string {
  if (session.blocked) return `${nameOf(session)} is still blocked: ${session.blocked.reason}`;
  if (session.paused) return `${nameOf(session)} is still paused.`;
  return session.made_by === "wrap" && session.liveness !== "live"
    ? `Nothing holds ${nameOf(session)} back now, but its program has ended. The session's page has the command that starts it again.`
    : `${nameOf(session)} may go on.`;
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

function PauseOrResume({ session }: SessionProps) {
  const { id, paused, made_by, liveness } = session;
  const pause = () => client.call("session.pause", { id });
  const resume = () => client.call("session.resume", { id, only: "pause" });
  if (!paused && made_by === "wrap" && liveness === "live")
    return (
      <Confirm verb="Pause" kind="pause" title="Pause it, and end its program?" run={pause} done={afterPause}>
        <p>
          This ends the program of{" "}
          <b>
            <Line text={nameOf(session)} />
          </b>
          , and keeps its work staged. Resume does not start it again: you do that with{" "}
          <code>toolward wrap --resume</code>.
        </p>
      </Confirm>
    );
  return (
    <Action
      subject={id}
      kind={paused ? "pause primary" : "pause"}
      run={paused ? resume : pause}
      done={paused ? afterResume : afterPause}
    >
      {paused ? "Resume" : "Pause"}
    </Action>
  );
}

export function Controls({ session }: SessionProps) {
  if (session.liveness === "ended") return null;
  return (
    <>
      <PauseOrResume session={session} />
      <SetCap session={session} />
      <Revoke session={session} />
    </>
  );
}
