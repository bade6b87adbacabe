import { counted, number } from "../../format.ts";
import { Card, Loaded } from "../../parts/basics.tsx";
import { SessionTable } from "../sessions/session-table.tsx";
import { totalOf } from "../sessions/sessions.tsx";
import { useSessions } from "../sessions/use-sessions.ts";

const LISTED = 10;
/** Ended sessions only fill a list up to this length. */
const FEWEST_ROWS = 3;

export function Sessions() {
  return (
    <Loaded query={useSessions({ limit: LISTED })}>
      {({ sessions, counts }) => {
        const total = totalOf(counts);
        if (total === 0) return null;
        const shown = sessions.filter(({ liveness }, at) => liveness !== "ended" || at < FEWEST_ROWS);
        const summary = `${number(counts.live)} live, ${number(counts.idle)} idle, ${number(counts.ended)} ended`;
        return (
          <Card title="Sessions" aside={<small>{summary}</small>}>
            <SessionTable sessions={shown} empty="" />
            {shown.length < total && (
              <div class="list-foot">
                <small>
                  {shown.length} of {counted(total, "session")}
                </small>
                <a href="#/sessions">All sessions</a>
              </div>
            )}
          </Card>
        );
      }}
    </Loaded>
  );
}
