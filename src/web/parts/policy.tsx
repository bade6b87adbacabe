// How a decision and a profile are shown, wherever they appear.
import type { Result } from "../../../runtime/protocol/methods.ts";
import type { DecisionView } from "../../../runtime/protocol/shapes.ts";
import { words } from "../format.ts";
import { Facts } from "./basics.tsx";
import { Code, Line } from "./text.tsx";

export function DecisionReasons({ rules, reasons, confidence, factors }: Omit<DecisionView, "decision">) {
  const parts = Object.entries(factors ?? {}).map(([name, value]) => `${words(name)} ${value.toFixed(2)}`);
  return (
    <div class="grounds">
      {reasons.map((reason, index) => (
        <p key={reason}>
          <Line text={reason} /> <Code text={rules[index] ?? ""} />
        </p>
      ))}
      {confidence !== undefined && (
        <small>
          Confidence {confidence.toFixed(2)}: {parts.join(", ")}
        </small>
      )}
    </div>
  );
}

export function Settings({ title, of }: { title: string; of: object }) {
  const shown = Object.entries(of).map(([name, value]) => [
    name,
    value === null ? <span class="muted">none</span> : <Code text={JSON.stringify(value)} />,
  ]);
  return (
    <div>
      <h3>{title}</h3>
      <Facts kind="listed" of={Object.fromEntries(shown)} />
    </div>
  );
}

export function ProfileSettings({
  profile,
  guardrails,
}: {
  profile: Result<"plan_profile.show">;
  guardrails?: object;
}) {
  const { thresholds, safety, guards, unattended } = profile;
  return (
    <div class="columns">
      <Settings title="Thresholds (0 never asks, 1 always)" of={{ ...thresholds, unattended }} />
      <Settings title="Safety" of={safety} />
      <Settings title="Guards" of={guards} />
      {guardrails && <Settings title="The plan's guardrails" of={guardrails} />}
    </div>
  );
}
