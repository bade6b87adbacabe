import { CircleCheck } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ApprovalView, StatusView } from "../../../../runtime/protocol/shapes.ts";
import { client } from "../../live.ts";
import { Heading, Loaded } from "../../parts/basics.tsx";
import { FirstAgent } from "../../parts/first-agent.tsx";
import { ofType, useQuery } from "../../query.ts";
import { ApprovalDetail } from "./approval.tsx";
import { DecisionBar } from "./decision-bar.tsx";
import { type Answer, needsList, Outcomes } from "./outcomes.tsx";
import { useQueue } from "./queue.ts";
import { QueueList } from "./queue-list.tsx";
import { UnknownJobs } from "./unknown-jobs.tsx";

const LISTED = 200;

export function InboxScreen({ status }: { status: StatusView | undefined }) {
  const query = useQuery(() => client.call("approval.list", { limit: LISTED }), [], {
    on: ofType("approval"),
  });
  return (
    <>
      <Heading title="Inbox" note="What waits for your decision, oldest first." />
      <Loaded query={query}>
        {({ approvals, next_cursor }) => (
          <Approvals listed={approvals} isCut={next_cursor !== undefined} status={status} />
        )}
      </Loaded>
      <UnknownJobs />
    </>
  );
}

interface ApprovalsProps {
  listed: ApprovalView[];
  isCut: boolean;
  status: StatusView | undefined;
}

function Approvals({ listed, isCut, status }: ApprovalsProps) {
  const queue = useQueue(listed);
  const [answer, setAnswer] = useState<Answer | undefined>(undefined);
  const { waiting, shown } = queue;
  useOwnScroll(shown?.id);
  return (
    <>
      <FirstAgent />
      {answer && needsList(answer) && <Outcomes answer={answer} dismiss={() => setAnswer(undefined)} />}
      {waiting.length === 0 && !isCut ? (
        <AllClear />
      ) : (
        <div class="inbox">
          <QueueList queue={queue} isCut={isCut} total={status?.approvals.pending ?? 0} />
          <section class="card detail" aria-label="The approval">
            {shown && <ApprovalDetail key={shown.id} approval={shown} />}
            <DecisionBar queue={queue} onAnswer={setAnswer} />
          </section>
        </div>
      )}
    </>
  );
}

const AllClear = () => (
  <div class="card all-clear">
    <CircleCheck size={28} />
    <h2>No approvals are waiting</h2>
    <p class="muted">
      What an agent asks for appears here at once. Meanwhile, read <a href="#/report">the report</a>.
    </p>
  </div>
);

/** An approval opens at its top, and later where it was left. */
function useOwnScroll(id: string | undefined): void {
  const positions = useRef(new Map<string, number>()).current;
  useLayoutEffect(() => {
    if (id === undefined) return;
    scrollTo(0, positions.get(id) ?? 0);
    if (positions.size > LISTED) positions.clear();
    const keep = () => positions.set(id, scrollY);
    addEventListener("scroll", keep, { passive: true });
    return () => removeEventListener("scroll", keep);
  }, [id]);
}
