import type { StatusView } from "../../../../runtime/protocol/shapes.ts";
import { counted } from "../../format.ts";
import { Badge, Card } from "../../parts/basics.tsx";
import { Fold } from "../../parts/fold.tsx";
import { Block, Line } from "../../parts/text.tsx";

interface PartProps {
  name: string;
  state: string;
  note: string;
  problem?: string | null;
}

function Part({ name, state, note, problem }: PartProps) {
  return (
    <li>
      <span>
        <Line text={name} />{" "}
        <small>
          <Line text={note} />
        </small>
      </span>
      <Badge of={state} />
      {problem && (
        <Fold
          kind="problem"
          summary={
            <span class="preview">
              <Line text={problem.split("\n")[0] ?? ""} />
            </span>
          }
        >
          {() => <Block text={problem} />}
        </Fold>
      )}
    </li>
  );
}

export function Health({ status: { hosts, tools, mcp_servers } }: { status: StatusView }) {
  return (
    <Card title="Hosts and MCP servers">
      <ul class="ranks">
        {hosts.map(({ pid, sessions, activations, rss_mb }) => (
          <Part
            key={pid}
            name={`Host ${pid ?? ""}`}
            state={sessions > 0 ? "running" : "spare"}
            note={`${counted(activations, "active tool")}, ${rss_mb} MB`}
          />
        ))}
        {mcp_servers.map(({ name, state, processes, tools, suspended, problem }) => (
          <Part
            key={name}
            name={name}
            state={state}
            problem={problem}
            note={[counted(tools, "tool"), suspended && `${suspended} suspended`, `${processes} running`]
              .filter(Boolean)
              .join(", ")}
          />
        ))}
        <li>
          <a href="#/policy/tools">{counted(tools.loaded, "tool")} loaded</a>
          {tools.broken > 0 && <span class="badge bad">{tools.broken} broken</span>}
        </li>
      </ul>
    </Card>
  );
}
