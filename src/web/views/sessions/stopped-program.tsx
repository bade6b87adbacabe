import type { WrapView } from "../../../../runtime/protocol/wraps.ts";
import { resumeCommand } from "../../../text/wraps.ts";
import { client } from "../../live.ts";
import { Code, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

async function latestRunOf(session: string): Promise<WrapView | undefined> {
  const [plan] = (await client.call("plan.list", { session, limit: 1 })).plans;
  return plan && (await client.call("wrap.list", { plan: plan.id, limit: 1 })).runs[0];
}

/** Only the command line can start a wrapped program, so the page gives the command. */
export function StoppedProgram({ session }: { session: string }) {
  const { value: run } = useQuery(() => latestRunOf(session), [session], {
    on: (event) => event.session === session && event.type.startsWith("wrap."),
  });
  if (!run?.ended_because) return null;
  return (
    <p class="banner warn">
      <span>
        Its program was stopped: <Line text={run.ended_because} />. To start it again:{" "}
        <Code text={resumeCommand(run.plan, run.command)} />
      </span>
    </p>
  );
}
