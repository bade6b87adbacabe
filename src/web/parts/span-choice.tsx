/** The usual periods, in hours. */
export const SPANS = new Map(Object.entries({ "1h": 1, "12h": 12, "24h": 24, "7d": 168, "30d": 720 }));

interface SpanChoiceProps {
  /** A span such as `12h`, or a number of hours. */
  current: string | number;
  choose(span: string, hours: number): void;
}

export const SpanChoice = ({ current, choose }: SpanChoiceProps) => (
  <fieldset class="segments" aria-label="Period">
    {[...SPANS].map(([span, hours]) => (
      <button
        key={span}
        type="button"
        aria-pressed={current === span || current === hours}
        onClick={() => choose(span, hours)}
      >
        {span}
      </button>
    ))}
  </fieldset>
);
