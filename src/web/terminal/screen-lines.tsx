// Draws a terminal's lines as text nodes, with styles that are set through the DOM, as the page's CSP demands.
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Screen, Span } from "../../../runtime/protocol/watching.ts";
import { withPlainSpaces } from "../../text/visible.ts";
import { Text } from "../parts/text.tsx";
import { coloursOf } from "./colours.ts";

const NEAR_END_PX = 24;

function Styled({ span }: { span: Span }) {
  const { text, ...look } = span;
  const content = <Text text={withPlainSpaces(text)} />;
  if (Object.values(look).every((it) => it === undefined)) return content;
  const kinds = (["bold", "italic", "underline"] as const).filter((it) => span[it]);
  return (
    <span class={kinds.map((it) => `is-${it}`).join(" ")} style={coloursOf(span)}>
      {content}
    </span>
  );
}

interface ScreenProps {
  label: string;
  screen: Omit<Screen, "columns">;
  /** Its lines keep their width, as a program that places its cursor needs. */
  isGrid?: boolean;
}

export function ScreenLines({ label, screen, isGrid }: ScreenProps) {
  const { lines, is_cut, is_full_screen } = screen;
  const box = useRef<HTMLDivElement>(null);
  const followsEnd = useRef(true);
  useLayoutEffect(() => {
    if (followsEnd.current && !is_full_screen) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [lines]);
  const noteScroll = (): void => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    followsEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  };
  const drawn = useMemo(
    () =>
      lines.map((spans, row) => (
        <div key={row}>
          {spans.map((span, index) => (
            <Styled key={index} span={span} />
          ))}
        </div>
      )),
    [lines],
  );
  return (
    <div class={`terminal ${isGrid ? "is-grid" : ""} ${is_full_screen ? "is-full" : ""}`}>
      {is_cut && <p>Earlier output is left out.</p>}
      {lines.length === 0 && <p>Nothing is printed.</p>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div ref={box} role="log" aria-live="off" aria-label={label} tabIndex={0} onScroll={noteScroll}>
        {drawn}
      </div>
    </div>
  );
}
