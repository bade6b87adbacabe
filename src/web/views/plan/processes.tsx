import { ExternalLink } from "lucide-preact";
import type { Result } from "../../../../runtime/protocol/methods.ts";
import { resumeCommand } from "../../../text/wraps.ts";
import { paramList, setParams, toggled } from "../../address.ts";
import { clock } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Loaded } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { ProcessOutput } from "./process-output.tsx";

type Process = Result<"process.stop">;
type Port = Result<"plan.ports">["ports"][number];

/** A program starts to listen without an event. */
const PORTS_MS = 2000;
/** With more processes, an output is shown only when it is asked for. */
const OPEN_AT_FIRST = 2;

const isAboutPrograms = ofType(
  "process.started",
  "process.ended",
  "wrap",
  "plan.forwarded",
  "plan.forward_stopped",
);

/** The plan's running programs, and the ports that lead to them. Nothing if it has neither. */
export function Processes({ plan }: { plan: string }) {
  async function load() {
    const [{ processes }, { ports }, { runs }] = await Promise.all([
      client.call("process.list", { plan }),
      client.call("plan.ports", { id: plan }),
      client.call("wrap.list", { plan, limit: 1 }),
    ]);
    return { running: processes.filter((it) => it.running), ports, wrapped: runs[0] };
  }
  const query = useQuery(load, [], {
    on: (event) => event.plan === plan && isAboutPrograms(event),
    every_ms: PORTS_MS,
  });
  if (!query.value && !query.error) return null;
  return (
    <Loaded query={query}>
      {({ running, ports, wrapped }) => {
        const portsOf = (process?: string) => ports.filter((it) => it.process === process);
        return (
          <>
            {wrapped?.ended_because && (
              <p class="banner warn">
                <span>
                  The wrapped program was ended: <Line text={wrapped.ended_because} />. To go on:{" "}
                  <Code text={resumeCommand(plan, wrapped.command)} />
                </span>
              </p>
            )}
            {running.map((process, index) => (
              <Running
                key={process.process}
                plan={plan}
                process={process}
                ports={portsOf(process.process)}
                isWrapped={process.process === wrapped?.process}
                startsOpen={index < OPEN_AT_FIRST}
              />
            ))}
            {portsOf(undefined).length > 0 && (
              <section class="card process" aria-label="Forwarded ports on which no process listens">
                <Ports plan={plan} ports={portsOf(undefined)} />
              </section>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

interface RunningProps {
  plan: string;
  process: Process;
  ports: Port[];
  isWrapped: boolean;
  startsOpen: boolean;
}

function Running({
  plan,
  process: { process: id, command, started_at },
  ports,
  isWrapped,
  startsOpen,
}: RunningProps) {
  const flipped = paramList("toggled");
  const isOpen = startsOpen !== flipped.includes(id);
  const toggle = (): void => setParams({ toggled: toggled(flipped, id) });
  return (
    <div class="card process">
      <div class="process-head">
        <span class="state info">Running</span>
        <span class="step-title">
          <Code text={command} />
        </span>
        <small>since {clock(started_at)}</small>
        {isWrapped ? (
          <a href={`#/plans/${plan}/screen`}>Watch its screen</a>
        ) : (
          <button type="button" aria-expanded={isOpen} onClick={toggle}>
            {isOpen ? "Hide output" : "Show output"}
          </button>
        )}
        <StopProcess id={id} command={command} />
      </div>
      <Ports plan={plan} ports={ports} />
      {isOpen && !isWrapped && <ProcessOutput id={id} />}
    </div>
  );
}

export function StopProcess({ id, command }: { id: string; command: string }) {
  const said = ({ ended_because, exit_code }: Process): string =>
    ended_because === "the operator stopped it"
      ? "The process is stopped."
      : `The process had ended already (${ended_because ?? `exit code ${exit_code}`}).`;
  return (
    <Confirm
      verb="Stop"
      kind="danger"
      title="Stop this process?"
      done={said}
      run={() => client.call("process.stop", { id })}
    >
      <p>
        <Code text={command} />
      </p>
      <p>It is asked to end, and killed if it does not. What it has written stays in the plan.</p>
    </Confirm>
  );
}

function Ports({ plan: id, ports }: { plan: string; ports: Port[] }) {
  if (ports.length === 0) return null;
  return (
    <ul class="ports">
      {ports.map(({ port, process, url }) => (
        <li key={port}>
          <span>{process ? `Listens on port ${port}` : `Port ${port}, on which no process listens`}</span>
          {url && (
            // The agent wrote that page, so it gets neither a handle on this window nor its address.
            <a href={url} target="_blank" rel="noopener noreferrer">
              {url} <ExternalLink size={12} />
            </a>
          )}
          <Action
            run={() => client.call("plan.forward", { id, port, stop: url !== undefined })}
            done={(forward) =>
              url
                ? `${forward.url} is closed.`
                : `${forward.url} now leads to port ${port}. The agent wrote what is served there.`
            }
          >
            {url ? "Stop forwarding" : "Forward"}
          </Action>
        </li>
      ))}
    </ul>
  );
}
