import type { Liveness } from "../../../../runtime/protocol/session-view.ts";
import { hrefOf, numberParam, param } from "../../address.ts";
import { number } from "../../format.ts";
import { Heading, Loaded } from "../../parts/basics.tsx";
import { FirstAgent } from "../../parts/first-agent.tsx";
import { SessionTable } from "./session-table.tsx";
import { useSessions } from "./use-sessions.ts";

const PAGE_ROWS = 50;
const TITLES = { live: "Live", idle: "Idle", ended: "Ended" } as const;
const KINDS = Object.keys(TITLES) as Liveness[];

type Counts = Record<Liveness, number>;

export const totalOf = ({ live, idle, ended }: Counts): number => live + idle + ended;

function Kinds({ counts, current }: { counts: Counts; current: Liveness | undefined }) {
  return (
    <nav class="tabs" aria-label="Kinds of session">
      {[undefined, ...KINDS].map((kind) => (
        <a
          key={kind}
          href={hrefOf("sessions", { show: kind })}
          aria-current={kind === current ? "page" : undefined}
        >
          {kind ? TITLES[kind] : "All"} <small>{number(kind ? counts[kind] : totalOf(counts))}</small>
        </a>
      ))}
    </nav>
  );
}

export function SessionsScreen() {
  const show = KINDS.find((kind) => kind === param("show"));
  const cursor = numberParam("from");
  const query = useSessions({ liveness: show, cursor, limit: PAGE_ROWS });
  return (
    <>
      <Heading title="Sessions" note="Each agent and its budget, live ones first." />
      <Loaded query={query}>
        {({ sessions, counts, next_cursor }) =>
          totalOf(counts) === 0 ? (
            <FirstAgent />
          ) : (
            <>
              <Kinds counts={counts} current={show} />
              <div class="card">
                <SessionTable
                  sessions={sessions}
                  empty={
                    cursor === undefined ? `No session is ${show} now.` : "This is past the end of the list."
                  }
                />
                {(cursor !== undefined || next_cursor !== undefined) && (
                  <div class="list-foot">
                    <small>
                      {number(sessions.length)} of {number(show ? counts[show] : totalOf(counts))} sessions
                    </small>
                    {cursor !== undefined && <a href={hrefOf("sessions", { show })}>First page</a>}
                    {next_cursor !== undefined && (
                      <a href={hrefOf("sessions", { show, from: String(next_cursor) })}>Next page</a>
                    )}
                  </div>
                )}
              </div>
            </>
          )
        }
      </Loaded>
    </>
  );
}
