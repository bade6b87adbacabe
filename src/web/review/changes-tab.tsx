import { useEffect, useMemo } from "preact/hooks";
import type { PlanView } from "../../../runtime/protocol/shapes.ts";
import { endedText } from "../../text/diff.ts";
import { hrefOf, paramList, setParams } from "../address.ts";
import { Empty, Loaded } from "../parts/basics.tsx";
import { Decisions } from "./decisions.tsx";
import { ReviewLayout } from "./layout.tsx";
import { type Reading, useReading } from "./reading.ts";
import { ticksOf } from "./ticks.ts";
import { treeOf } from "./tree.ts";
import { addressState } from "./view-state.ts";

/** A plan's changes, with all that can be done to them. */
export function ChangesTab({ plan: { id } }: { plan: Pick<PlanView, "id"> }) {
  return <Loaded query={useReading(id)}>{(reading) => <Changes reading={reading} />}</Loaded>;
}

function Changes({ reading }: { reading: Reading }) {
  const { plan, diff, applies, hasPrograms, entries, isPending, updated, showNewer } = reading;
  const tree = useMemo(() => treeOf(entries), [entries]);
  const ticks = ticksOf(plan.ended_at ? [] : paramList("tick"), tree);
  // The new changes are named at the top, and none stays ticked unread.
  useEffect(() => {
    if (!updated) return;
    setParams({ tick: ticks.without([...updated]), file: undefined });
    scrollTo(0, 0);
  }, [diff.digest, !updated]);
  const isEmpty = diff.file_count === 0 && !diff.branches;
  const actions = (
    <>
      <Decisions reading={reading} ticks={ticks} />
      {showNewer && (
        <p class="banner warn" role="alert">
          <span>
            The plan has changed since you opened this. Nothing can be applied until you have its new changes.
            {hasPrograms && (
              <>
                {" "}
                If a running program keeps changing it,{" "}
                <a href={hrefOf(`plans/${plan.id}`)}>stop that first</a>.
              </>
            )}
          </span>
          <button type="button" onClick={showNewer}>
            Show the new changes
          </button>
        </p>
      )}
    </>
  );
  return (
    <>
      {plan.ended_at && <p class="banner info">{endedText(plan, diff)}</p>}
      {(!isEmpty || diff.warnings || applies.newest) && (
        <ReviewLayout
          {...{ diff, entries, isPending, updated, actions }}
          source={{ subject: { id: plan.id }, digest: diff.digest }}
          state={addressState}
          ticking={
            plan.ended_at || entries.length < 2 ? undefined : { ticks, set: (tick) => setParams({ tick }) }
          }
        />
      )}
      {isEmpty && !plan.ended_at && <Empty>No files are changed.</Empty>}
    </>
  );
}
