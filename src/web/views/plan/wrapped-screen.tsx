import { useRef } from "preact/hooks";
import type { Result } from "../../../../runtime/protocol/methods.ts";
import { ToolwardError } from "../../../client/errors.ts";
import { client } from "../../live.ts";
import { Empty, Loaded } from "../../parts/basics.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { ScreenLines } from "../../terminal/screen-lines.tsx";
import { StopProcess } from "./processes.tsx";

/** A screen changes without an event, so it is asked for. */
const LOOK_MS = 300;

export function WrappedScreen({ plan }: { plan: string }) {
  const query = useQuery(() => client.call("wrap.list", { plan, limit: 1 }), [], {
    on: (event) => event.plan === plan && ofType("wrap")(event),
  });
  return (
    <Loaded query={query}>
      {({ runs: [run] }) =>
        run ? (
          <div class="card process">
            <div class="process-head">
              <span class={`state ${run.running ? "info" : ""}`}>{run.running ? "Running" : "Ended"}</span>
              <span class="step-title">
                <Code text={run.command} />
              </span>
              <small>
                <Line
                  text={
                    run.running
                      ? "You only watch: nothing here reaches the program."
                      : (run.ended_because ?? `exit code ${run.exit_code}`)
                  }
                />
              </small>
              {run.running && <StopProcess id={run.process} command={run.command} />}
            </div>
            <LiveScreen key={run.process} plan={plan} />
          </div>
        ) : (
          <Empty>No wrapped program has run in this plan.</Empty>
        )
      }
    </Loaded>
  );
}

function LiveScreen({ plan }: { plan: string }) {
  const last = useRef<Result<"wrap.screen"> | undefined>(undefined);
  const isGone = useRef(false);
  async function look() {
    if (isGone.current) return null;
    if (last.current && document.hidden) return last.current;
    try {
      const now = await client.call("wrap.screen", { plan, known: last.current?.version });
      last.current = { ...now, screen: now.screen ?? last.current?.screen };
      return last.current;
    } catch (error) {
      isGone.current = error instanceof ToolwardError && error.kind === "not_found";
      if (isGone.current) return null;
      throw error;
    }
  }
  const query = useQuery(look, [], { every_ms: LOOK_MS });
  return (
    <Loaded query={query}>
      {(now) =>
        now ? (
          <>
            {now.has_gaps && (
              <p class="story-cut">
                Some of its output came too fast to follow, so parts of this screen may be wrong.
              </p>
            )}
            {now.screen && <ScreenLines label="The program's screen" screen={now.screen} isGrid />}
          </>
        ) : (
          <Empty>Its screen is no longer kept.</Empty>
        )
      }
    </Loaded>
  );
}
