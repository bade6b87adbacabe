import { ChevronRight } from "lucide-preact";
import type { ComponentChildren as Children } from "preact";

export interface SectionProps {
  path: string;
  isOpen: boolean;
  isChosen: boolean;
  isUpdated: boolean;
  toggle(): void;
  tick: Children;
}

interface Contents {
  kind?: string;
  summary: Children;
  aside?: Children;
  children: Children;
}

/** The frame of a file or a folded folder. */
export function Section(props: SectionProps & Contents) {
  const { kind = "", isOpen, isChosen, isUpdated, toggle, tick, summary, aside, children } = props;
  return (
    <div class={`change ${kind} ${isChosen ? "chosen" : ""}`}>
      <div class="change-head">
        {tick}
        <button type="button" class="fold-head" aria-expanded={isOpen} onClick={toggle}>
          <ChevronRight size={14} />
          <span class="change-summary">
            {summary}
            {isUpdated && <span class="badge warn">updated</span>}
          </span>
        </button>
        {isOpen && aside}
      </div>
      {isOpen && children}
    </div>
  );
}
