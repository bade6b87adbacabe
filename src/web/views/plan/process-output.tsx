import { useRef } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import { client } from "../../live.ts";
import { Loaded } from "../../parts/basics.tsx";
import { useQuery } from "../../query.ts";
import { Printed } from "../../terminal/printed.tsx";

/** Output is no event, so it is asked for. */
const LOOK_MS = 500;

export function ProcessOutput({ id }: { id: string }) {
  const known = useRef({ text: "", offset: 0, running: true, is_kept: true });
  async function readOn() {
    const { text, offset, running } = known.current;
    if (!running || (document.hidden && text !== "")) return known.current;
    const news = await client.call("process.output", { id, offset: offset + text.length });
    if (!news.is_kept && text !== "") return Object.assign(known.current, { running: false });
    const all = news.offset === offset + text.length ? text + news.output : news.output;
    // It is cut only now and then, since a cut text is drawn anew from its start.
    const kept = all.length > 2 * LIMITS.watched_output_chars ? all.slice(-LIMITS.watched_output_chars) : all;
    known.current = {
      text: kept,
      offset: news.next_offset - kept.length,
      running: news.running,
      is_kept: news.is_kept,
    };
    return known.current;
  }
  const query = useQuery(readOn, [], { every_ms: LOOK_MS });
  return (
    <Loaded query={query}>
      {({ text, offset, is_kept }) =>
        is_kept ? (
          <Printed label="Output of the process" text={text} isCut={offset > 0} />
        ) : (
          <p class="muted">The process has ended, and its output is no longer kept.</p>
        )
      }
    </Loaded>
  );
}
