import { useState } from "preact/hooks";
import type { ToolView } from "../../../../runtime/protocol/shapes.ts";
import { duration, money } from "../../format.ts";
import { client } from "../../live.ts";
import { Badge, Card, Empty, Facts, Heading, Loaded, Tabs } from "../../parts/basics.tsx";
import { Fold } from "../../parts/fold.tsx";
import { ProfileSettings, Settings } from "../../parts/policy.tsx";
import { Code, Json, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { Explain } from "./explain.tsx";

const TABS = { tools: "Tools", profiles: "Profiles", explain: "Explain a call" };

export function PolicyScreen({ tab = "tools" }: { tab?: string }) {
  const query = useQuery(() => client.call("tool.list"), [], {
    on: ofType("tool.loaded", "tool.removed", "tool.broken", "tool.accepted"),
  });
  return (
    <>
      <Heading
        title="Tools and profiles"
        note="What agents can call, and the rules that decide whether they may."
      />
      <Tabs base="policy" tabs={TABS} current={tab} />
      {tab === "profiles" ? (
        <Profiles />
      ) : (
        <Loaded query={query}>
          {({ tools, broken }) => (
            <>
              {broken.map(({ name, folder, message }) => (
                <p key={folder} class="banner bad">
                  <Line text={`${name} could not be loaded: ${message}`} />
                </p>
              ))}
              {tab === "explain" ? <Explain tools={tools} /> : <Tools tools={tools} />}
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

const Named = ({ name, description = "" }: { name: string; description?: string }) => (
  <>
    <Code text={name} />
    <span class="preview">
      <Line text={description} />
    </span>
  </>
);

function Tools({ tools }: { tools: ToolView[] }) {
  const [text, setText] = useState("");
  const found = tools.filter(({ name, description }) =>
    `${name} ${description}`.toLowerCase().includes(text),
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
          onInput={({ currentTarget }) => setText(currentTarget.value.toLowerCase())}
        />
      </search>
      {found.length === 0 && <Empty>No tool matches.</Empty>}
      {found.map((tool) => (
        <Fold key={tool.name} kind="named" summary={summaryOf(tool)}>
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
        <Settings title="Grants" of={tool.grants} />
        <div>
          <h3>Input schema</h3>
          <Json value={tool.input} />
        </div>
      </div>
    </div>
  );
}

function Profiles() {
  const changes = { on: ofType("profile") };
  const automation = useQuery(() => client.call("automation_profile.list"), [], changes);
  const safety = useQuery(() => client.call("safety_profile.list"), [], changes);
  return (
    <>
      <Card title="Automation profiles">
        <Loaded query={automation}>
          {({ profiles }) =>
            profiles.map((profile) => {
              const summary = (
                <>
                  <Named {...profile} />
                  <small>{profile.built_in ? "built in" : `extends ${profile.extends}`}</small>
                </>
              );
              return (
                <Fold key={profile.name} kind="named" summary={summary}>
                  {() => <ProfileSettings profile={profile} />}
                </Fold>
              );
            })
          }
        </Loaded>
      </Card>
      <Card title="Safety profiles">
        {safety.value?.profiles.length === 0 && <Empty>None has been added.</Empty>}
        <Loaded query={safety}>
          {({ profiles }) =>
            profiles.map(({ name, description, ...settings }) => (
              <Fold key={name} kind="named" summary={<Named name={name} description={description} />}>
                {() => <Settings title="Safety" of={settings} />}
              </Fold>
            ))
          }
        </Loaded>
      </Card>
    </>
  );
}
