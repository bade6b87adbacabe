// How a session stands: its states, and the cap that binds it.
import type { SessionView } from "../../../../runtime/protocol/shapes.ts";
import { capSource, sessionStates } from "../../../text/sessions.ts";
import { money } from "../../format.ts";
import { Badge, Bar } from "../../parts/basics.tsx";
import { Line } from "../../parts/text.tsx";

export interface SessionProps {
  session: SessionView;
}

export const nameOf = ({ name, id }: SessionView): string => name ?? id;

export const States = ({ session }: SessionProps) => (
  <span class="states">
    {sessionStates(session).map((state) => (
      <Badge key={state} of={state} />
    ))}
  </span>
);

export function BindingCap({ session: { cap, blocked } }: SessionProps) {
  if (!cap) return <span class="muted">No cap</span>;
  const share = cap.limit > 0 ? cap.spent / cap.limit : 1;
  const tone = blocked?.by === "cap" ? "bad" : share >= 0.8 ? "warn" : "";
  return (
    <span class="spend">
      <span>
        {money(cap.spent)} <span class="of-cap">of {money(cap.limit)}</span>
      </span>
      <Bar share={share} held={cap.limit && cap.held / cap.limit} tone={tone} />
      <small>
        <Line text={capSource(cap)} />
        {cap.held > 0 && `, ${money(cap.held)} held`}
      </small>
    </span>
  );
}

/** What was spent, with those of its parts that are not zero. */
export function SpendParts({ session: { spent, spent_on } }: SessionProps) {
  const parts = Object.entries(spent_on).filter(([, usd]) => usd > 0);
  return (
    <span class="spend">
      <span>{money(spent)}</span>
      {parts.length > 0 && <small>{parts.map(([part, usd]) => `${part} ${money(usd)}`).join(" + ")}</small>}
    </span>
  );
}
