import { History, Undo2 } from "lucide-preact";
import { useRef } from "preact/hooks";
import type { RollbackPreview, StoryRow } from "../../../../../runtime/protocol/story.ts";
import { branchesText } from "../../../../text/story.ts";
import { counted, number } from "../../../format.ts";
import { client } from "../../../live.ts";
import { Loaded } from "../../../parts/basics.tsx";
import { Confirm } from "../../../parts/confirm.tsx";
import { Code, Line } from "../../../parts/text.tsx";
import { useQuery } from "../../../query.ts";
import { FileNames, RowOutcome, RowTitle } from "./row-parts.tsx";

/** "Roll back to here" or, on a rollback's row, its undo. Nothing if the row has no state to go back to. */
export function RollBack({ plan: id, row }: { plan: string; row: StoryRow }) {
  const checkpoint = row.undo_checkpoint ?? row.checkpoint;
  if (checkpoint === undefined) return null;
  const isUndo = row.undo_checkpoint !== undefined;
  const Icon = isUndo ? Undo2 : History;

  async function rollBack(form: FormData): Promise<string> {
    if (!checkpoint || !form.has("as_of"))
      throw new Error("Nothing was rolled back, since it is not yet shown what that would do.");
    const { stopped_processes = [] } = await client.call("plan.rollback", {
      id,
      checkpoint,
      as_of: Number(form.get("as_of")),
    });
    const stopped =
      stopped_processes.length > 0 ? ` That stopped ${counted(stopped_processes.length, "program")}.` : "";
    return (isUndo ? "The rollback is undone." : "The plan is rolled back.") + stopped;
  }
  return (
    <Confirm
      verb={isUndo ? "Undo rollback" : "Roll back"}
      kind="step-action"
      label={
        <>
          <Icon size={14} />
          <span>{isUndo ? "Undo rollback" : "Roll back to here"}</span>
        </>
      }
      title={isUndo ? "Undo this rollback?" : "Roll back to here?"}
      done={(said) => said}
      run={rollBack}
    >
      <p>
        The plan's files become as they were just{" "}
        {isUndo ? (
          "before this rollback."
        ) : (
          <>
            after: <RowTitle row={row} />
          </>
        )}
      </p>
      <Preview plan={id} checkpoint={checkpoint} />
    </Confirm>
  );
}

/** It does not follow the plan. If that goes on meanwhile, the daemon refuses the rollback. */
function Preview({ plan, checkpoint }: { plan: string; checkpoint: string }) {
  const shown = useRef<RollbackPreview | undefined>(undefined);
  async function loadOnce(): Promise<RollbackPreview> {
    shown.current ??= await client.call("plan.preview_rollback", { id: plan, checkpoint });
    return shown.current;
  }
  const query = useQuery(loadOnce, []);
  return (
    <Loaded query={query}>
      {({ as_of, taken_back, brought_back, files, branches, processes, crosses_apply }) => (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a long list
        <section class="stack rollback-preview" aria-label="What this does" tabIndex={0}>
          <input type="hidden" name="as_of" value={as_of} />
          <p class="muted">
            Your workspace is not touched, and nothing that left the machine comes back. You can undo this.
          </p>
          {processes.length > 0 && (
            <div class="banner warn">
              <div>
                These programs are stopped first, and what they write until then is taken back too:
                <ul>
                  {processes.map((command, index) => (
                    <li key={index}>
                      <Code text={command} />
                    </li>
                  ))}
                </ul>
              </div>
            </div>
          )}
          {crosses_apply && (
            <p class="banner warn">
              What has been applied since stays in your workspace. The plan will hold the changes that reverse
              it.
            </p>
          )}
          <Steps verb="Takes back" steps={taken_back} />
          <Steps verb="Brings back" steps={brought_back} />
          {branches.length > 0 && (
            <p>
              <Line text={branchesText(branches)} />
            </p>
          )}
          <div>
            <h3>{files.count === 0 ? "No file changes" : `Changes ${counted(files.count, "file")}`}</h3>
            <FileNames files={files} />
          </div>
        </section>
      )}
    </Loaded>
  );
}

function Steps({ verb, steps: { count, listed } }: { verb: string; steps: RollbackPreview["taken_back"] }) {
  if (count === 0) return null;
  return (
    <div>
      <h3>
        {verb} {counted(count, "step")}
      </h3>
      <ol>
        {count > listed.length && <li class="muted">{number(count - listed.length)} earlier ones, and:</li>}
        {listed.map((row) => (
          <li key={row.id}>
            <RowTitle row={row} /> <RowOutcome row={row} />
          </li>
        ))}
      </ol>
    </div>
  );
}
