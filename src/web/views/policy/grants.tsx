import type { GrantView } from "../../../../runtime/protocol/operator-grants.ts";
import { revokedText } from "../../../text/grants.ts";
import { hrefOf, param } from "../../address.ts";
import { clock } from "../../format.ts";
import { client } from "../../live.ts";
import { Card, Loaded } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Table } from "../../parts/table.tsx";
import { Code } from "../../parts/text.tsx";
import { changesTools, ofType, useQuery } from "../../query.ts";

const Covered = ({ kind, name, outdated }: GrantView) => (
  <>
    <small>{kind === "host" ? "Host" : "Tool"}</small> <Code text={name} />
    {outdated && <small class="outdated">It has changed or gone since, so it is asked about again.</small>}
  </>
);

function Place({ scope, plan, session, workspace }: GrantView) {
  if (scope === "project")
    return (
      <>
        The project <Code text={workspace ?? ""} />
      </>
    );
  if (scope === "session")
    return (
      <>
        The session <SessionName id={session} />
      </>
    );
  return (
    <>
      <a href={hrefOf(`plans/${plan}`)}>One plan</a> of <SessionName id={session} />
    </>
  );
}

const Revoke = (grant: GrantView) => (
  <Confirm
    verb="Revoke"
    kind="danger"
    title="Revoke this grant?"
    run={() => client.call("grant.revoke", { id: grant.id })}
    done={revokedText}
  >
    <div>
      <div>
        <Covered {...grant} />
      </div>
      <div>
        <Place {...grant} />
      </div>
    </div>
    <p class="muted">
      {grant.kind === "host"
        ? "Open connections to it are closed, and the next one asks you again, unless something else allows the host."
        : "Its calls ask you again wherever their profile asks, also those that are queued, unless another grant covers them. Running calls finish."}
    </p>
  </Confirm>
);

const CELLS = {
  Allows: (grant: GrantView) => <Covered {...grant} />,
  In: (grant: GrantView) => <Place {...grant} />,
  "Asked for by": ({ session, plan, created_at }: GrantView) => (
    <>
      <SessionName id={session} />, <a href={hrefOf(`plans/${plan}`)}>{clock(created_at)}</a>
    </>
  ),
  Actions: (grant: GrantView) => <Revoke {...grant} />,
};

export function Grants() {
  // One page holds as many grants as there can be.
  const query = useQuery(() => client.call("grant.list"), [], {
    on: (event) => ofType("grant")(event) || changesTools(event),
  });
  const only = param("grant");
  return (
    <Card
      title={only ? "One grant" : "What you are not asked about again"}
      aside={only && <a href={hrefOf("policy/grants")}>Show all grants</a>}
    >
      <Loaded query={query}>
        {({ grants }) => (
          <div class="grants">
            <Table
              rows={only ? grants.filter(({ id }) => id === only) : grants}
              keyOf={({ id }) => id}
              cells={CELLS}
              empty={
                only
                  ? "This grant is no longer in force: it was revoked or replaced, or its plan or session has ended."
                  : "No grants. When you approve a call or a host in the inbox, you can choose not to be asked again."
              }
            />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
