import type { DecisionView } from "../../../../runtime/protocol/shapes.ts";
import { Badge } from "../../parts/basics.tsx";
import { DecisionReasons, type ProfileView, Rules, Settings } from "../../parts/policy.tsx";
import { Code } from "../../parts/text.tsx";

interface VerdictProps {
  decision: DecisionView;
  /** The profile and guardrails that it was made by, so that the settings which it cites can be shown. */
  profile: ProfileView | undefined;
  guardrails?: object | undefined;
}

/** The values of those cited names, such as `guards.tool_denylist`, that are settings. */
function citedValues({ decision, profile, guardrails }: VerdictProps): [string, unknown][] {
  const groups: Record<string, unknown> = { ...profile, guardrails };
  return decision.rules.flatMap((rule): [string, unknown][] => {
    const [group = "", name = ""] = rule.split(".");
    const value: unknown = Object(groups[group])[name];
    return value === undefined ? [] : [[rule, value]];
  });
}

/** A decision, with the settings or the rules that it cites. */
export function Verdict(props: VerdictProps) {
  const { decision, profile } = props;
  const values = citedValues(props);
  const citesRule = decision.rules.some((rule) => rule.startsWith("guards.rules["));
  return (
    <div class="stack">
      <div class="row">
        <Badge of={decision.decision} />
        {decision.code && <Code text={decision.code} />}
      </div>
      <DecisionReasons {...decision} />
      {values.length > 0 && <Settings title="As it is set" of={Object.fromEntries(values)} />}
      {profile && citesRule && (
        <div>
          <h3>
            The rules of <Code text={profile.name} />
          </h3>
          <Rules of={profile.guards.rules} cited={decision.rules} />
        </div>
      )}
    </div>
  );
}
