import { CircleCheck } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ApprovalDiff } from "../../../../runtime/protocol/diffs.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { clock, formatCount, money } from "../../format.ts";
import { useKeys } from "../../keys.ts";
import { client } from "../../live.ts";
import { Heading, Loaded } from "../../parts/basics.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { ApprovalDetail, type Rollback } from "./approval.tsx";
import { DecisionBar } from "./decision-bar.tsx";
import { type ShownApprovals, useShownApprovals } from "./shown-approvals.ts";
import { UnknownJobs } from "./unknown-jobs.tsx";

const LISTED = 200;
const PREVIEW_CHARS = 120;

export function InboxScreen() {
  const approvals = useQuery(() => client.call("approval.list", { limit: LISTED }), [], {
    on: ofType("approval"),
  });
  const unknown = useQuery(() => client.call("unknown_job.list", { limit: 20 }), [], {
    on: ofType("job.unknown", "job.resolved"),
  });
  const shown = useShownApprovals(approvals.value?.approvals ?? []);
  return (
    <>
      <Heading title="Inbox" note="Calls that wait for your decision, oldest first." />
      <Loaded query={approvals}>
        {({ approvals: pending, next_cursor }) =>
          pending.length > 0 ? (
            <Queue pending={pending} isCut={next_cursor !== undefined} shown={shown} />
          ) : (
            <div class="card all-clear">
              <CircleCheck size={28} />
              <h2>No approvals are waiting</h2>
              <p class="muted">
                What an agent asks for appears here at once. Meanwhile, read <a href="#/report">the report</a>
                .
              </p>
            </div>
          )
        }
      </Loaded>
      {(unknown.value || unknown.error) && <Loaded query={unknown}>{(it) => <UnknownJobs {...it} />}</Loaded>}
    </>
  );
}

function previewOf({ kind, input }: ApprovalView): string {
  if (kind === "apply") {
    const { file_count, scope } = input as ApprovalDiff;
    const files = formatCount(file_count, "file");
    return scope?.branch
      ? `Put changes to ${files} on the branch ${scope.branch}`
      : `Apply changes to ${files}`;
  }
  if (kind === "host") return `Let the session reach ${(input as { host: string }).host}`;
  if (kind === "rollback") return `Roll back to before ${(input as Rollback).before.tool}`;
  return JSON.stringify(input).slice(0, PREVIEW_CHARS);
}

function Queue({
  pending,
  isCut,
  shown,
}: {
  pending: ApprovalView[];
  isCut: boolean;
  shown: ShownApprovals;
}) {
  const [chosen, choose] = useState({ id: "", index: 0 });
  const [ticks, setTicks] = useState<string[]>([]);
  const list = useRef<HTMLUListElement>(null);
  const found = pending.findIndex(({ id }) => id === chosen.id);
  const index = found >= 0 ? found : Math.min(chosen.index, pending.length - 1);
  const current = pending[index] as ApprovalView;
  const ticked = pending.filter(({ id }) => ticks.includes(id));
  const isAll = ticked.length === pending.length;

  const goTo = (to: number): void => pending[to] && choose({ id: pending[to].id, index: to });
  const tick = (id: string): void =>
    setTicks(ticks.includes(id) ? ticks.filter((it) => it !== id) : [...ticks, id]);
  const tickAll = (): void => setTicks(isAll ? [] : pending.map(({ id }) => id));
  useKeys({ j: () => goTo(index + 1), k: () => goTo(index - 1), x: () => tick(current.id), "*": tickAll });
  useLayoutEffect(() => goTo(index), [current.id, index]);
  useLayoutEffect(() => list.current?.children[index]?.scrollIntoView({ block: "nearest" }), [current.id]);

  return (
    <div class="inbox">
      <section class="card queue" aria-label="Waiting approvals">
        <label class="card-head">
          <input type="checkbox" checked={isAll} onChange={tickAll} />
          {isCut ? `Select the oldest ${pending.length}` : `Select all ${pending.length}`}
        </label>
        <ul ref={list}>
          {pending.map((approval, at) => (
            <li key={approval.id} class={at === index ? "current" : ""}>
              <input
                type="checkbox"
                aria-label={`Select ${approval.tool} ${approval.id}`}
                checked={ticks.includes(approval.id)}
                onChange={() => tick(approval.id)}
              />
              <button type="button" aria-current={at === index} onClick={() => goTo(at)}>
                <b>
                  <Code text={approval.tool} />
                </b>
                <small>{approval.cost > 0 && money(approval.cost)}</small>
                <span class="preview">
                  <Code text={previewOf(approval)} />
                </span>
                <small>
                  <SessionName id={approval.session} />
                </small>
                <small>{clock(approval.created_at)}</small>
              </button>
            </li>
          ))}
        </ul>
        <p class="keys">
          <kbd>j</kbd> <kbd>k</kbd> move <kbd>x</kbd> select <kbd>*</kbd> all <kbd>r</kbd> reason
        </p>
      </section>
      <section class="card detail" aria-label="The approval">
        <ApprovalDetail key={current.id} approval={current} />
        <DecisionBar
          approvals={ticked.length > 0 ? ticked : [current]}
          isBatch={ticked.length > 0}
          shown={shown}
        />
      </section>
    </div>
  );
}
