import { ChevronRight } from "lucide-preact";
import type { ComponentChildren as Children } from "preact";
import { useState } from "preact/hooks";
import { paramList, setParams, toggled } from "../address.ts";

interface FoldProps {
  kind: string;
  summary: Children;
  /** With it, the fold is open while the address has `open=ID`, and `startsOpen` is ignored. */
  id?: string;
  startsOpen?: boolean;
  /** Called only while the fold is open, so that a closed one loads and draws nothing. */
  children(): Children;
}

export function Fold({ kind, summary, id, startsOpen = false, children }: FoldProps) {
  const [isOpenHere, setOpenHere] = useState(startsOpen);
  const isOpen = id === undefined ? isOpenHere : paramList("open").includes(id);
  function toggle(): void {
    if (id === undefined) setOpenHere(!isOpen);
    else setParams({ open: toggled(paramList("open"), id) });
  }
  return (
    <div class={`fold ${kind}`}>
      <button type="button" class="fold-head" aria-expanded={isOpen} onClick={toggle}>
        <ChevronRight size={14} />
        {summary}
      </button>
      {isOpen && <div class="fold-body">{children()}</div>}
    </div>
  );
}
