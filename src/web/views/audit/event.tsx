import { ChevronRight } from "lucide-preact";
import { ellipsized } from "../../../../runtime/base/ellipsized.ts";
import type { FoundEvent } from "../../../client/search-pages.ts";
import { eventSentence } from "../../../text/event-sentence.ts";
import { clock } from "../../format.ts";
import { toneOf } from "../../parts/basics.tsx";
import { WhyLink } from "../../parts/refusals.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Json, Line } from "../../parts/text.tsx";

const SENTENCE_CHARS = 300;

interface EventRowProps {
  event: FoundEvent;
  isOpen: boolean;
  toggle(): void;
}

export function EventRow({ event: { subject, ...event }, isOpen, toggle }: EventRowProps) {
  const { seq, at, type, result, plan, job, session } = event;
  const sentence = eventSentence(event);
  const tone =
    type === "job.succeeded" && event.context.exit_code
      ? "bad"
      : toneOf(result ?? type.replace(/.*[._]/, ""));
  return (
    <li class={`event ${tone}`}>
      <div class="event-line">
        <button type="button" class="fold-head" aria-expanded={isOpen} onClick={toggle}>
          <ChevronRight size={14} />
          <small class="seq">{seq}</small>
          <small class="when">{clock(at)}</small>
          <span class="sentence">
            <Line text={ellipsized(sentence, SENTENCE_CHARS)} />{" "}
            {subject && event.context.tool !== undefined && <Code text={subject} />}
          </span>
        </button>
        <small class="who">{session && <SessionName id={session} />}</small>
        {result === "denied" && <WhyLink event={seq} />}
      </div>
      {isOpen && (
        <div class="fold-body stack">
          <Json value={event} />
          {plan && <a href={job ? `#/plans/${plan}?open=${job}` : `#/plans/${plan}`}>See it in its plan</a>}
        </div>
      )}
    </li>
  );
}
