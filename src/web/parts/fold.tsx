import { ChevronRight } from "lucide-preact";
import type { ComponentChildren as Children } from "preact";
import { useState } from "preact/hooks";

interface FoldProps {
  kind: string;
  summary: Children;
  startsOpen?: boolean;
  /** Called only while the fold is open, so that a closed one loads and draws nothing. */
  children(): Children;
}

export function Fold({ kind, summary, startsOpen = false, children }: FoldProps) {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <div class={`fold ${kind}`}>
      <button type="button" class="fold-head" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <ChevronRight size={14} />
        {summary}
      </button>
      {isOpen && <div class="fold-body">{children()}</div>}
    </div>
  );
}
