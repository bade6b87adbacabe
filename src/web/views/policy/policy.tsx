import type { ComponentChildren as Children } from "preact";
import type { ToolView } from "../../../../runtime/protocol/shapes.ts";
import { param } from "../../address.ts";
import { client } from "../../live.ts";
import { Heading, Loaded, Tabs } from "../../parts/basics.tsx";
import { Line } from "../../parts/text.tsx";
import { changesTools, useQuery } from "../../query.ts";
import { Explain } from "./explain.tsx";
import { Grants } from "./grants.tsx";
import { Profiles } from "./profiles.tsx";
import { Tools } from "./tools.tsx";
import { Why } from "./why.tsx";

const TABS = { tools: "Tools", profiles: "Profiles", grants: "Grants", explain: "Explain" };

export function PolicyScreen({ tab = "tools" }: { tab?: string }) {
  return (
    <>
      <Heading title="Policy" note="What agents can call, and what decides whether they may." />
      <Tabs base="policy" tabs={TABS} current={tab} />
      <Tab tab={tab} />
    </>
  );
}

function Tab({ tab }: { tab: string }) {
  if (tab === "profiles") return <Profiles />;
  if (tab === "grants") return <Grants />;
  if (tab !== "explain") return <WithTools>{(tools) => <Tools tools={tools} />}</WithTools>;
  const [job, event] = [param("job"), param("event")];
  if (job ?? event) return <Why key={`${job} ${event}`} job={job} event={event} />;
  return <WithTools>{(tools) => <Explain tools={tools} />}</WithTools>;
}

function WithTools({ children }: { children(tools: ToolView[]): Children }) {
  const query = useQuery(() => client.call("tool.list"), [], {
    on: changesTools,
  });
  return (
    <Loaded query={query}>
      {({ tools, broken }) => (
        <>
          {broken.map(({ name, folder, message }) => (
            <p key={folder} class="banner bad">
              <Line text={`${name} could not be loaded: ${message}`} />
            </p>
          ))}
          {children(tools)}
        </>
      )}
    </Loaded>
  );
}
