import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted, number } from "../format.ts";
import { More } from "../parts/basics.tsx";
import { Text } from "../parts/text.tsx";
import { useHasComeNear } from "./gradual.ts";
import type { PatchLine } from "./patch.ts";
import type { Token } from "./syntax.ts";

/** A file shows one block at first, and this many more at each press. */
export const BLOCK_LINES = 400;
const MORE_BLOCKS = 10;
const FIRST_CHARS = 2000;
const MORE_CHARS = 100_000;
const SIGNS = { added: "+", removed: "−", same: "", note: "" };
const MERGE_MARKER = /^(<{7} plan: |={7}$|>{7} workspace: )/;
const SYNTAX_BUNDLE = "/syntax.js";

interface LinesProps {
  path: string;
  lines: PatchLine[];
  hasMarkers: boolean;
  /** The first block is drawn even while it is far from the screen, so that the browser's search finds it. */
  isEager: boolean;
}

export function Lines({ lines, isEager, ...file }: LinesProps) {
  const [count, setCount] = useState(1);
  const blocks = useMemo(() => {
    const length = Math.min(count, Math.ceil(lines.length / BLOCK_LINES));
    return Array.from({ length }, (_, index) => index * BLOCK_LINES);
  }, [lines, count]);
  const last = lines.findLast(({ kind }) => kind !== "note");
  const digits = String(Math.max(last?.before ?? 0, last?.after ?? 0, 100)).length;
  const left = lines.length - count * BLOCK_LINES;
  return (
    <div class="lines" style={{ "--digits": digits }}>
      {blocks.map((start) => (
        <Block key={start} {...file} lines={lines} start={start} isEager={isEager && start === 0} />
      ))}
      <More if={left > 0} show={() => setCount(count + MORE_BLOCKS)}>
        Show more of the other {counted(left, "line")}
      </More>
    </div>
  );
}

function Block({ path, lines: all, start, hasMarkers, isEager }: LinesProps & { start: number }) {
  const element = useRef<HTMLDivElement>(null);
  const isNear = useHasComeNear(element);
  const lines = useMemo(() => all.slice(start, start + BLOCK_LINES), [all]);
  const [tokens, setTokens] = useState<Map<PatchLine, Token[]> | undefined>(undefined);
  useEffect(() => {
    if (!isNear) return;
    const ending = new AbortController();
    // Without its colours a line can still be read, so a failure to load them is not worth a message.
    (import(SYNTAX_BUNDLE) as Promise<typeof import("./syntax.ts")>)
      .then(({ tokensOf }) => tokensOf(lines, path, ending.signal))
      .then((found) => ending.signal.aborted || setTokens(found))
      .catch(() => {});
    return () => ending.abort();
  }, [lines, isNear]);
  const wasDrawn = useRef(false);
  wasDrawn.current ||= isNear || isEager;
  const isDrawn = wasDrawn.current;
  const rows = useMemo(
    () =>
      isDrawn &&
      lines.map((line, index) => (
        <Row
          key={index}
          line={line}
          tokens={tokens?.get(line)}
          isMarker={hasMarkers && MERGE_MARKER.test(line.text)}
        />
      )),
    [lines, tokens, isDrawn, hasMarkers],
  );
  return (
    <div ref={element} class="line-block" style={{ "--lines": lines.length }}>
      {rows}
    </div>
  );
}

function Row({
  line,
  tokens,
  isMarker,
}: {
  line: PatchLine;
  tokens: Token[] | undefined;
  isMarker: boolean;
}) {
  const { kind, text, before, after, ending } = line;
  const piece = ({ text, scope = "", isChanged }: Token) => (
    <span class={isChanged ? `${scope} changed` : scope}>
      <Text text={text} />
    </span>
  );
  return (
    <div class={`line ${kind} ${isMarker ? "marker" : ""}`}>
      <span>{before}</span>
      <span>{after}</span>
      <span>{SIGNS[kind]}</span>
      <code>
        {tokens && !isMarker ? (
          tokens.map(piece)
        ) : text.length > FIRST_CHARS ? (
          <LongText text={text} />
        ) : (
          <Text text={text} />
        )}
        {ending && <span class="ending">{ending}</span>}
      </code>
    </div>
  );
}

function LongText({ text }: { text: string }) {
  const [limit, setLimit] = useState(FIRST_CHARS);
  return (
    <>
      <Text text={text.slice(0, limit)} />
      {text.length > limit && (
        <button type="button" class="more warn" onClick={() => setLimit(limit + MORE_CHARS)}>
          Show more of this line's other {number(text.length - limit)} characters
        </button>
      )}
    </>
  );
}
