import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { PlanView, SessionView } from "../../../../runtime/protocol/shapes.ts";
import { counted, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Loaded } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";
import { nameOf, type SessionProps } from "./standing.tsx";

const LISTED_PLANS = 5;
const LISTED_PATHS = 5;

interface Staged {
  plan: string;
  file_count: number;
  /** The first few files, and folded folders. */
  paths: string[];
  isCut: boolean;
  branches: number;
}

async function stagedIn({ id }: PlanView): Promise<Staged> {
  const {
    files,
    folded = [],
    file_count,
    branches = [],
  } = await client.call("plan.diff", { id, fold: true, patch_files: 0 });
  const paths = [...files, ...folded].map(({ path }) => path);
  const isCut = paths.length > LISTED_PATHS;
  return { plan: id, file_count, paths: paths.slice(0, LISTED_PATHS), isCut, branches: branches.length };
}

/** A diff also takes in what a running program has written since the plan last counted its files. */
async function stagedWorkOf(session: string): Promise<{ staged: Staged[]; unread: number }> {
  const lists = await Promise.all(
    (["open", "paused"] as const).map((state) =>
      client.call("plan.list", { session, state, limit: LIMITS.page_rows }),
    ),
  );
  const plans = lists
    .flatMap((list) => list.plans)
    .filter(({ workspace }) => workspace !== null)
    .sort((a, b) => b.changed_files - a.changed_files);
  const read = await Promise.all(plans.slice(0, LISTED_PLANS).map(stagedIn));
  return { staged: read.filter((it) => it.file_count + it.branches > 0), unread: plans.length - read.length };
}

function StagedWork({ id }: { id: string }) {
  // The diff itself stages what a process has written, so that event would have it load for ever.
  const query = useQuery(() => stagedWorkOf(id), [id], {
    on: ({ session, type }) => session === id && type !== "process.changes_staged",
    gap_ms: 1000,
  });
  return (
    <Loaded query={query}>
      {({ staged, unread }) =>
        staged.length + unread === 0 ? (
          <p>It has no staged changes to lose.</p>
        ) : (
          <div class="dropped">
            <b>This staged work is dropped. To keep it, pause the session and apply the work first.</b>
            <ul>
              {staged.map(({ plan, file_count, paths, isCut, branches }) => (
                <li key={plan}>
                  {counted(file_count, "file")}
                  {branches > 0 && " and its commits"} in{" "}
                  <a href={`#/plans/${plan}/changes`}>{staged.length > 1 ? "one plan" : "its plan"}</a>
                  <small>
                    <Code text={paths.join(", ")} />
                    {isCut && " and more"}
                  </small>
                </li>
              ))}
              {unread > 0 && <li>Whatever is staged in its {number(unread)} other open plans.</li>}
            </ul>
          </div>
        )
      }
    </Loaded>
  );
}

const outcome = (session: SessionView): string =>
  `${nameOf(session)} is revoked${session.locked_out ? ", and its client is locked out of this folder" : ""}.`;

export function Revoke({ session }: SessionProps) {
  const { id, made_by } = session;
  const run = (form: FormData) => client.call("session.revoke", { id, readmit: form.has("readmit") });
  return (
    <Confirm verb="Revoke" kind="danger" title="Stop this session for good?" run={run} done={outcome}>
      <p>
        <b>
          <Line text={nameOf(session)} />
        </b>{" "}
        loses its token, its calls are cancelled and its programs are ended. This cannot be undone.
        {made_by === "mcp" && " Its client gets no new session in this folder until you readmit it."}
      </p>
      {made_by === "mcp" && (
        <label class="tick">
          <input name="readmit" type="checkbox" />
          Let its client start again, with a new budget
        </label>
      )}
      <StagedWork id={id} />
    </Confirm>
  );
}
