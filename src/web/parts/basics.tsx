import type { ComponentChildren as Children } from "preact";
import { act, type Done } from "../actions.ts";
import { money, words } from "../format.ts";
import type { Query } from "../query.ts";
import { DecidingButton, type DecidingButtonProps } from "./deciding-button.tsx";
import { Line } from "./text.tsx";

const TONES = {
  good: "succeeded applied partly_applied on_a_branch allow allowed approved added active live",
  info: "staged running open write modified renamed",
  warn: "approval host suspended partly_undone awaiting_approval unknown paused ask asked warning backing_off needs_login external",
  bad: "half_changed failed denied deny broken deleted unsafe breaker_open blocked locked_out",
};
const TONE_OF = new Map(
  Object.entries(TONES).flatMap(([tone, states]) => states.split(" ").map((state) => [state, tone])),
);

export const toneOf = (state = ""): string => TONE_OF.get(state) ?? "";

export const Badge = ({ of }: { of: string }) => <span class={`badge ${toneOf(of)}`}>{words(of)}</span>;

export function Heading({
  title,
  note,
  children,
}: {
  title: Children;
  note?: Children;
  children?: Children;
}) {
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        {note && <p class="muted">{note}</p>}
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

export function Card({ title, aside, children }: { title: Children; aside?: Children; children: Children }) {
  return (
    <section class="card">
      <div class="card-head">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export const Empty = ({ children }: { children: Children }) => <p class="empty">{children}</p>;

export function ErrorBanner({ error, retry }: { error: string; retry(): void }) {
  return (
    <p class="banner bad" role="alert">
      <Line text={error} />
      <button type="button" onClick={retry}>
        Try again
      </button>
    </p>
  );
}

export function Loaded<Value>({
  query,
  children,
}: {
  query: Query<Value>;
  children(value: Value): Children;
}) {
  const { value, error, retry } = query;
  return (
    <>
      {error && <ErrorBanner error={error} retry={retry} />}
      {value !== undefined && children(value)}
      {value === undefined && !error && (
        <p class="empty loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

interface ActionProps<Result> extends DecidingButtonProps {
  run(): Promise<Result>;
  done?: Done<Result>;
}

export function Action<Result>({ run, done, ...button }: ActionProps<Result>) {
  return <DecidingButton {...button} onPress={() => act(run, done)} />;
}

/** Names and values. Those without a value are left out. */
export function Facts({ of, kind = "" }: { of: Record<string, Children>; kind?: string }) {
  return (
    <dl class={`facts ${kind}`}>
      {Object.entries(of)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Bar({ share, held = 0, tone = "" }: { share: number; held?: number; tone?: string }) {
  const width = (part: number) => ({ width: `${Math.min(100, part * 100)}%` });
  return (
    <span class={`bar ${tone}`}>
      <span style={width(share)} />
      <span class="held" style={width(held)} />
    </span>
  );
}

export function Spend({ spent, held, cap }: { spent: number; held: number; cap: number | null }) {
  const share = cap ? spent / cap : 1;
  return (
    <span class="spend">
      <span>
        {money(spent)}
        <small>
          {cap !== null && ` of ${money(cap)}`}
          {held > 0 && `, ${money(held)} held`}
        </small>
      </span>
      {cap !== null && (
        <Bar share={share} held={cap && held / cap} tone={share >= 1 ? "bad" : share >= 0.8 ? "warn" : ""} />
      )}
    </span>
  );
}

export function Tabs({
  base,
  tabs,
  current,
}: {
  base: string;
  tabs: Record<string, string>;
  current: string;
}) {
  return (
    <nav class="tabs" aria-label="Sections">
      {Object.entries(tabs).map(([tab, title]) => (
        <a key={tab} href={`#/${base}/${tab}`} aria-current={tab === current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

export function More({ if: isThereMore, show, children }: { if: unknown; show(): void; children: Children }) {
  return isThereMore ? (
    <button type="button" class="more" onClick={show}>
      {children}
    </button>
  ) : null;
}
