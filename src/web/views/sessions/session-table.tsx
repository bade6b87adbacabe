import { useRef, useState } from "preact/hooks";
import type { SessionView } from "../../../../runtime/protocol/shapes.ts";
import { clock } from "../../format.ts";
import { Table } from "../../parts/table.tsx";
import { Line } from "../../parts/text.tsx";
import { Controls, Readmit, ResetBreaker } from "./controls.tsx";
import { BindingCap, nameOf, type SessionProps, SpendParts, States } from "./standing.tsx";

function Who({ session }: SessionProps) {
  const { id, blocked, last_job_at, created_at } = session;
  return (
    <span class="who-is">
      <a href={`#/sessions/${id}`}>
        <Line text={nameOf(session)} />
      </a>
      <small>{last_job_at ? `Last call ${clock(last_job_at)}` : `Made ${clock(created_at)}`}</small>
      {blocked && (
        <small class="bad why-blocked">
          <Line text={blocked.reason} />{" "}
          {blocked.by === "cap" && <a href={`#/sessions/${id}`}>How to lift it</a>}
        </small>
      )}
      {blocked && session.breaker_open && <ResetBreaker session={session} />}
    </span>
  );
}

export function SessionTable({ sessions, empty }: { sessions: SessionView[]; empty: string }) {
  const box = useRef<HTMLDivElement>(null);
  const shown = useRef(sessions);
  const [, setClosings] = useState(0);
  // A row that moved or left would take its open dialog along, so the rows stand still until that is closed.
  if (!box.current?.querySelector("dialog[open]")) shown.current = sessions;
  return (
    <div ref={box} class="session-table" onCloseCapture={() => setClosings((count) => count + 1)}>
      <Table
        rows={shown.current}
        keyOf={({ id }) => id}
        empty={empty}
        cells={{
          Session: (session) => <Who session={session} />,
          State: (session) => <States session={session} />,
          Spend: (session) => <SpendParts session={session} />,
          "Cap that binds": (session) => session.liveness !== "ended" && <BindingCap session={session} />,
          Actions: (session) => (
            <div class="row end">
              {session.locked_out && <Readmit session={session} />}
              <Controls session={session} />
            </div>
          ),
        }}
      />
    </div>
  );
}
