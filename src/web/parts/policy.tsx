// How a decision and a profile are shown, wherever they appear.
import { decisionIn } from "../../../runtime/protocol/decisions.ts";
import type { Result } from "../../../runtime/protocol/methods.ts";
import type { DecisionView, EventView } from "../../../runtime/protocol/shapes.ts";
import { hrefOf } from "../address.ts";
import { words } from "../format.ts";
import { Badge, Facts } from "./basics.tsx";
import { Code, Line } from "./text.tsx";

export type ProfileView = Result<"plan_profile.show">;

/** These name who decided, which the reason says already. They are no settings that could be looked up. */
const PERSONS = ["approval", "operator", "grant"];

export function DecisionReasons(decision: Omit<DecisionView, "decision">) {
  const { rules, reasons, confidence, factors, grant } = decision;
  const parts = Object.entries(factors ?? {}).map(([name, value]) => `${words(name)} ${value.toFixed(2)}`);
  return (
    <div class="grounds">
      {reasons.map((reason, index) => {
        const rule = rules[index] ?? "";
        return (
          <p key={`${rule} ${reason}`}>
            <Line text={reason} /> {!PERSONS.includes(rule) && <Code text={rule} />}
            {grant && <a href={hrefOf("policy/grants", { grant })}>See the grant</a>}
          </p>
        );
      })}
      {confidence !== undefined && (
        <small>
          Confidence {confidence.toFixed(2)}: {parts.join(", ")}
        </small>
      )}
    </div>
  );
}

/** Nothing, for an event that records no decision. */
export function EventDecision({ event }: { event: EventView }) {
  const decision = decisionIn(event);
  return decision ? <DecisionReasons {...decision} /> : null;
}

function SettingValue({ value }: { value: unknown }) {
  if (value === null) return <span class="muted">not set</span>;
  const items = Array.isArray(value) && value.length > 0 ? value : [value];
  return (
    <span class="values">
      {items.map((item, index) => (
        <Code key={index} text={typeof item === "string" ? item : JSON.stringify(item)} />
      ))}
    </span>
  );
}

export function Settings({ title, of }: { title: string; of: object }) {
  const shown = Object.entries(of).map(([name, value]) => [name, <SettingValue key={name} value={value} />]);
  return (
    <div>
      <h3>{title}</h3>
      <Facts kind="listed" of={Object.fromEntries(shown)} />
    </div>
  );
}

/** Each rule has the name by which decisions cite it. */
export function Rules({ of, cited = [] }: { of: ProfileView["guards"]["rules"]; cited?: string[] }) {
  return (
    <ol class="rules">
      {of.map(({ tool, when, then }, index) => {
        const id = `guards.rules[${index}]`;
        return (
          <li key={id} aria-current={cited.includes(id) || undefined}>
            <Code text={id} />
            <span>
              <Badge of={then} /> {tool === "*" ? "any tool" : <Code text={tool} />}{" "}
              {when === "true" ? (
                "always"
              ) : (
                <>
                  when <Code text={when} />
                </>
              )}
            </span>
            {cited.includes(id) && <b>decided</b>}
          </li>
        );
      })}
    </ol>
  );
}

export function ProfileSettings({ profile, guardrails }: { profile: ProfileView; guardrails?: object }) {
  const { thresholds, safety, unattended } = profile;
  const { rules, ...guards } = profile.guards;
  return (
    <div class="stack">
      <div class="columns">
        <Settings title="Thresholds (0 never asks, 1 always)" of={{ ...thresholds, unattended }} />
        <Settings title="Safety" of={safety} />
        <Settings title="Guards" of={rules.length > 0 ? guards : profile.guards} />
        {guardrails && <Settings title="The plan's guardrails" of={guardrails} />}
      </div>
      {rules.length > 0 && (
        <div>
          <h3>Rules</h3>
          <Rules of={rules} />
        </div>
      )}
    </div>
  );
}
