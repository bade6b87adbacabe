import type { ToolView } from "../../../../runtime/protocol/shapes.ts";
import { param, setParams } from "../../address.ts";
import { duration, money } from "../../format.ts";
import { Badge, Empty, Facts } from "../../parts/basics.tsx";
import { Fold } from "../../parts/fold.tsx";
import { Settings } from "../../parts/policy.tsx";
import { Code, Json, Line } from "../../parts/text.tsx";
import { Named } from "./named.tsx";

export function Tools({ tools }: { tools: ToolView[] }) {
  const text = param("find") ?? "";
  const found = tools.filter(({ name, description }) =>
    `${name} ${description}`.toLowerCase().includes(text.trim().toLowerCase()),
  );
  const summaryOf = (tool: ToolView) => (
    <>
      <Named {...tool} />
      {tool.cost > 0 && <small>{money(tool.cost)}</small>}
      {tool.unsafe && <Badge of="unsafe" />}
      <Badge of={tool.effect} />
    </>
  );
  return (
    <div class="card">
      <search class="card-head row">
        <input
          type="search"
          aria-label="Find a tool"
          placeholder="Find a tool"
          value={text}
          onInput={({ currentTarget }) => setParams({ find: currentTarget.value })}
        />
      </search>
      {found.length === 0 && <Empty>No tool matches.</Empty>}
      {found.map((tool) => (
        <Fold key={tool.name} id={tool.name} kind="named" summary={summaryOf(tool)}>
          {() => <ToolDetail {...tool} />}
        </Fold>
      ))}
    </div>
  );
}

function ToolDetail({
  description,
  runtime,
  category,
  idempotent,
  requires_approval,
  limits,
  ...tool
}: ToolView) {
  return (
    <div class="stack">
      <Line text={description} />
      <Facts
        of={{
          Runtime: runtime,
          Category: <Line text={category} />,
          Idempotent: idempotent ? "yes" : "no",
          "Always asks": requires_approval ? "yes" : "no",
          Limits: `${duration(limits.timeout_ms)}, ${limits.memory_mb} MB`,
          Version: <Code text={tool.version} />,
          Folder: tool.folder && <Code text={tool.folder} />,
        }}
      />
      <div class="columns">
        <Settings title="What its manifest grants it" of={tool.grants} />
        <div>
          <h3>Input schema</h3>
          <Json value={tool.input} />
        </div>
      </div>
    </div>
  );
}
