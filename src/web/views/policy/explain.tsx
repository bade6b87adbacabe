import { useState } from "preact/hooks";
import { messageOf } from "../../../../runtime/base/errors.ts";
import type { DecisionView, ToolView } from "../../../../runtime/protocol/shapes.ts";
import { client } from "../../live.ts";
import { Badge, Card, Empty, Loaded } from "../../parts/basics.tsx";
import { DecisionReasons } from "../../parts/policy.tsx";
import { Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";

async function explain(form: FormData): Promise<DecisionView> {
  const field = (name: string): string => `${form.get(name)}`.trim();
  let input: unknown;
  try {
    input = JSON.parse(field("input") || "{}");
  } catch (error) {
    throw new Error(`The input is not JSON: ${messageOf(error)}`);
  }
  return client.call("policy.explain", { plan: field("plan"), tool: field("tool"), input });
}

async function openPlans(): Promise<{ id: string; label: string }[]> {
  const [{ plans }, { sessions }] = await Promise.all([
    client.call("plan.list", { state: "open" }),
    client.call("session.list"),
  ]);
  return plans.map(({ id, session, profile }) => ({
    id,
    label: `${sessions.find((it) => it.id === session)?.name ?? session} · ${profile.name} · ${id}`,
  }));
}

export function Explain({ tools }: { tools: ToolView[] }) {
  const [answer, setAnswer] = useState<DecisionView | string | undefined>(undefined);
  const query = useQuery(openPlans, [], { on: ofType("plan") });
  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    setAnswer(await explain(new FormData(event.target as HTMLFormElement)).catch(messageOf));
  }
  if (query.value?.length === 0) return <Empty>A call is judged in a plan, and none is open.</Empty>;
  return (
    <Loaded query={query}>
      {(plans) => (
        <div class="columns">
          <form class="card padded stack" onSubmit={submit} onInput={() => setAnswer(undefined)}>
            <label>
              Plan
              <select name="plan">
                {plans.map(({ id, label }) => (
                  <option key={id} value={id}>
                    {label}
                  </option>
                ))}
              </select>
            </label>
            <label>
              Tool
              <input name="tool" list="tools" required autocomplete="off" placeholder="fs.write" />
            </label>
            <datalist id="tools">
              {tools.map(({ name }) => (
                <option key={name} value={name} />
              ))}
            </datalist>
            <label>
              Input, as JSON
              <textarea name="input" rows={6} spellcheck={false} placeholder="{}" />
            </label>
            <div class="row end">
              <button type="submit" class="primary">
                Explain
              </button>
            </div>
          </form>
          <Card
            title="What the gate would say"
            aside={typeof answer === "object" && <Badge of={answer.decision} />}
          >
            <div class="padded" role="status">
              {answer === undefined && <p class="muted">Asking runs nothing and records nothing.</p>}
              {typeof answer === "object" && <DecisionReasons {...answer} />}
              {typeof answer === "string" && (
                <p class="banner bad">
                  <Line text={answer} />
                </p>
              )}
            </div>
          </Card>
        </div>
      )}
    </Loaded>
  );
}
