import { useState } from "preact/hooks";
import type { SessionView } from "../../../../runtime/protocol/shapes.ts";
import { parseDollars } from "../../../text/dollars.ts";
import { capSource } from "../../../text/sessions.ts";
import { money } from "../../format.ts";
import { client } from "../../live.ts";
import { Confirm } from "../../parts/confirm.tsx";
import { Line } from "../../parts/text.tsx";
import { nameOf, type SessionProps } from "./standing.tsx";

const OWN_CAP = "session.max_cost";

function outcome(session: SessionView, wasBreakerOpen: boolean): string {
  const { max_cost, cap, blocked, breaker_open } = session;
  return [
    max_cost === null
      ? `${nameOf(session)} has no cap of its own now.`
      : `The cap of ${nameOf(session)} is ${money(max_cost)}.`,
    wasBreakerOpen && !breaker_open && "Its breaker is reset.",
    blocked && `It is blocked: ${blocked.reason}`,
    !blocked &&
      cap &&
      cap.rule !== OWN_CAP &&
      `A tighter one binds: ${money(cap.limit)} (${capSource(cap)}).`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function SetCap({ session }: SessionProps) {
  async function run(form: FormData): Promise<SessionView> {
    const typed = String(form.get("cap"));
    const max_cost = form.has("none") || typed === "none" ? null : parseDollars(typed);
    return client.call("session.update", { id: session.id, max_cost, keep_breaker: !form.has("reset") });
  }
  return (
    <Confirm
      verb="Set cap"
      title="Set the session's cap"
      run={run}
      done={(now) => outcome(now, session.breaker_open)}
    >
      <CapFields session={session} />
    </Confirm>
  );
}

function CapFields({ session }: SessionProps) {
  const { spent, max_cost, cap, breaker_open } = session;
  const [hasNone, setNone] = useState(false);
  return (
    <>
      <p>
        <b>
          <Line text={nameOf(session)} />
        </b>{" "}
        has spent {money(spent)}, which counts against the new cap.
      </p>
      {cap && cap.rule !== OWN_CAP && (
        <p class="banner warn">
          <span>
            What binds it now is another cap, of {money(cap.limit)} (<Line text={capSource(cap)} />
            ). A higher one here does not lift that.
          </span>
        </p>
      )}
      <label>
        Cap in US dollars
        <input
          name="cap"
          inputMode="decimal"
          autocomplete="off"
          required
          disabled={hasNone}
          defaultValue={`${max_cost ?? ""}`}
        />
      </label>
      <label class="tick">
        <input name="none" type="checkbox" onChange={({ currentTarget }) => setNone(currentTarget.checked)} />
        No cap of its own
      </label>
      {breaker_open && (
        <label class="tick">
          <input name="reset" type="checkbox" />
          Also reset its breaker, which is open
        </label>
      )}
    </>
  );
}
