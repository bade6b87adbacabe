// A form that asks what the gate would say to a call. The question that was last asked is in the address.
import { useLayoutEffect, useState } from "preact/hooks";
import type { ToolView } from "../../../../runtime/protocol/shapes.ts";
import { parseJsonInput } from "../../../text/json-input.ts";
import { visibleLine } from "../../../text/visible.ts";
import { address, param, setParams } from "../../address.ts";
import { client } from "../../live.ts";
import { Card, Loaded } from "../../parts/basics.tsx";
import { Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { ProfileChoice } from "./profile-choice.tsx";
import { Verdict } from "./verdict.tsx";

/** As `plan` in the address: the call is the first of a new plan. */
export const NO_PLAN = "new";
const FIRST_PROFILE = "supervised";

type Question = Record<"plan" | "profile" | "tool" | "input", string>;

interface OpenPlans {
  plans: { id: string; label: string }[];
  isCut: boolean;
}

async function openPlans(): Promise<OpenPlans> {
  const [{ plans, next_cursor }, { sessions }] = await Promise.all([
    client.call("plan.list", { state: "open" }),
    client.call("session.list"),
  ]);
  const nameOf = (session: string): string =>
    visibleLine(sessions.find((it) => it.id === session)?.name ?? session);
  return {
    plans: plans.map(({ id, session, profile }) => ({
      id,
      label: `${nameOf(session)} · ${profile.name} · ${id}`,
    })),
    isCut: next_cursor !== undefined,
  };
}

export function Explain({ tools }: { tools: ToolView[] }) {
  const query = useQuery(openPlans, [], { on: ofType("plan") });
  return <Loaded query={query}>{(open) => <Form tools={tools} {...open} />}</Loaded>;
}

/** A new plan has no profile of its own to fall back on. */
const completed = (question: Question): Question =>
  question.plan === NO_PLAN && !question.profile ? { ...question, profile: FIRST_PROFILE } : question;

function Form({ tools, plans, isCut }: OpenPlans & { tools: ToolView[] }) {
  // Chosen once, so that a plan which opens later does not change the question.
  const [firstPlan] = useState(plans[0]?.id ?? NO_PLAN);
  const [edits, setEdits] = useState<Partial<Question> | undefined>(undefined);
  useLayoutEffect(() => setEdits(undefined), [address.value]);
  const asked = completed({
    plan: param("plan") ?? firstPlan,
    profile: param("profile") ?? "",
    tool: param("tool") ?? "",
    input: param("input") ?? "",
  });
  const shown = completed({ ...asked, ...edits });
  const edit = (change: Partial<Question>): void => setEdits((earlier) => ({ ...earlier, ...change }));
  const ask = (change: Partial<Question> = {}): void => setParams({ ...shown, ...change }, "push");
  const isListed = shown.plan === NO_PLAN || plans.some(({ id }) => id === shown.plan);
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    ask();
  }
  return (
    <div class="columns side-by-side">
      <form class="card padded stack" onSubmit={submit}>
        <label>
          Plan
          <select value={shown.plan} onChange={({ currentTarget }) => ask({ plan: currentTarget.value })}>
            <option value={NO_PLAN}>A new plan's first call</option>
            {[...(isListed ? [] : [{ id: shown.plan, label: visibleLine(shown.plan) }]), ...plans].map(
              ({ id, label }) => (
                <option key={id} value={id}>
                  {label}
                </option>
              ),
            )}
            {isCut && <option disabled>Older open plans are not listed</option>}
          </select>
        </label>
        <ProfileChoice
          value={shown.profile}
          unnamed={shown.plan === NO_PLAN ? undefined : "The plan's own"}
          choose={(profile) => ask({ profile })}
        />
        <label>
          Tool
          <input
            list="tools"
            required
            autocomplete="off"
            placeholder="fs.write"
            value={shown.tool}
            onInput={({ currentTarget }) => edit({ tool: currentTarget.value })}
          />
        </label>
        <datalist id="tools">
          {tools.map(({ name }) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <label>
          Input, as JSON
          <textarea
            rows={6}
            spellcheck={false}
            placeholder="{}"
            value={shown.input}
            onInput={({ currentTarget }) => edit({ input: currentTarget.value })}
          />
        </label>
        <div class="row end">
          <button type="submit" class="primary">
            Explain
          </button>
        </div>
      </form>
      <Card title="What the gate would say">
        <div class="padded" role="status">
          {asked.tool && !edits ? (
            <Answer key={JSON.stringify(asked)} {...asked} />
          ) : (
            <p class="muted">Asking runs nothing and records nothing.</p>
          )}
        </div>
      </Card>
    </div>
  );
}

async function answerTo(question: Question) {
  const plan = question.plan === NO_PLAN ? undefined : question.plan;
  const name = question.profile || undefined;
  const input = parseJsonInput(() => question.input.trim() || "{}");
  const decision = await client.call("policy.explain", {
    plan,
    profile: name,
    tool: question.tool.trim(),
    input,
  });
  const [profile, planView] = await Promise.all([
    name
      ? client.call("automation_profile.show", { name })
      : client.call("plan_profile.show", { id: question.plan }),
    plan === undefined ? undefined : client.call("plan.get", { id: plan }),
  ]);
  return { decision, profile, guardrails: planView?.guardrails };
}

function Answer(question: Question) {
  // Nearly any event can change the answer, through spend, a grant, a tool or the plan's end. So can the plan's age.
  const query = useQuery(() => answerTo(question), [], { on: () => true, gap_ms: 500, every_ms: 10_000 });
  if (!query.error) return <Loaded query={query}>{(answer) => <Verdict {...answer} />}</Loaded>;
  return (
    <p class="banner bad">
      <Line text={query.error} />
    </p>
  );
}
