import { useLayoutEffect, useRef } from "preact/hooks";
import { toggled } from "../../address.ts";
import { clock, money, number } from "../../format.ts";
import { useKeys } from "../../keys.ts";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Line } from "../../parts/text.tsx";
import type { Queue } from "./queue.ts";
import { previewOf, titleOf } from "./wording.ts";

export function QueueList({ queue, isCut, total }: { queue: Queue; isCut: boolean; total: number }) {
  const { waiting, index, show, move, setTicks } = queue;
  const list = useRef<HTMLUListElement>(null);
  const ticks = queue.ticked.map(({ id }) => id);
  const isAll = ticks.length === waiting.length;
  const tick = (id: string | undefined) => id && setTicks(toggled(ticks, id));
  const tickAll = (): void => setTicks(isAll ? [] : waiting.map(({ id }) => id));
  useKeys({ j: () => move(1), k: () => move(-1), x: () => tick(waiting[index]?.id), "*": tickAll });
  useLayoutEffect(
    () => list.current?.children[index]?.scrollIntoView({ block: "nearest" }),
    [waiting[index]?.id],
  );

  return (
    <section class="card queue" aria-label="Waiting approvals">
      <label class="card-head">
        <input type="checkbox" checked={isAll} onChange={tickAll} />
        {isCut ? `Select these ${waiting.length}` : `Select all ${waiting.length}`}
      </label>
      <ul ref={list}>
        {waiting.map((approval, at) => (
          <li key={approval.id} class={at === index ? "current" : ""}>
            <label>
              <input
                type="checkbox"
                aria-label={`Select ${approval.tool} ${approval.id}`}
                checked={ticks.includes(approval.id)}
                onChange={() => tick(approval.id)}
              />
            </label>
            <button type="button" aria-current={at === index} onClick={() => show(approval.id)}>
              <b>
                <Line text={titleOf(approval)} />
              </b>
              <small>{approval.cost > 0 && money(approval.cost)}</small>
              <span class={approval.kind === "host" ? "preview whole" : "preview"}>
                <Code text={previewOf(approval)} />
              </span>
              <small>
                <SessionName id={approval.session} plain />
              </small>
              <small>{clock(approval.created_at)}</small>
            </button>
          </li>
        ))}
      </ul>
      {isCut && (
        <p class="cut warn">
          {total > waiting.length ? `${number(total)} wait in all.` : "More are waiting."} The newer ones
          follow as you decide these.
        </p>
      )}
      <p class="keys">
        <kbd>j</kbd> <kbd>k</kbd> move <kbd>x</kbd> select <kbd>*</kbd> all <kbd>r</kbd> reason
      </p>
    </section>
  );
}
