// The daemon filters the stored log with this, and the page the live stream, so that both find the same events.

export interface EventFilter {
  /** Words that must all occur, in any case and any field. */
  text?: string | undefined;
  /** The start of a type: `job.` or `job.denied`. */
  type?: string | undefined;
  result?: string | undefined;
  session?: string | undefined;
}

type Field = "type" | "session" | "plan" | "job" | "guard_name" | "result" | "reason";
/** A stored row, whose context is still JSON, or an event as it is sent. */
type AnyEvent = { [Name in Field]?: string | null | undefined } & { context: string | object };

function textOf({ type, session, plan, job, guard_name, result, reason, context }: AnyEvent): string {
  const json = typeof context === "string" ? context : JSON.stringify(context);
  return [type, session, plan, job, guard_name, result, reason, json].join("\n").toLowerCase();
}

export function matcherOf({ text = "", type, result, session }: EventFilter): (event: AnyEvent) => boolean {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  return (event) => {
    if (type && !event.type?.startsWith(type)) return false;
    if ((result && event.result !== result) || (session && event.session !== session)) return false;
    const all = words.length > 0 ? textOf(event) : "";
    return words.every((word) => all.includes(word));
  };
}
