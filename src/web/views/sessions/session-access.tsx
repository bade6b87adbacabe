import type { GrantView } from "../../../../runtime/protocol/operator-grants.ts";
import type { SessionView } from "../../../../runtime/protocol/shapes.ts";
import { client } from "../../live.ts";
import { Action, Card, Empty, Loaded } from "../../parts/basics.tsx";
import { Code } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import type { SessionProps } from "./standing.tsx";

const holdsFor = (grant: GrantView, { id, workspace }: SessionView): boolean =>
  grant.scope === "project" ? grant.workspace === workspace : grant.session === id;

/** Reads the list anew, so that a host that was approved meanwhile stays on it. */
async function removeHost(id: string, host: string): Promise<void> {
  const { allowed_hosts } = await client.call("session.get", { id });
  await client.call("session.update", { id, allowed_hosts: allowed_hosts.filter((it) => it !== host) });
}

/** The hosts that the session was given, and the grants that answer for it. */
export function SessionAccess({ session }: SessionProps) {
  const query = useQuery(() => client.call("grant.list"), [], { on: ofType("grant") });
  return (
    <Card title="Hosts and grants">
      <Loaded query={query}>
        {({ grants: all }) => {
          const grants = all.filter((grant) => holdsFor(grant, session));
          if (grants.length + session.allowed_hosts.length === 0)
            return <Empty>It has no hosts beyond its profile's, and no grants.</Empty>;
          return (
            <ul class="ranks">
              {session.allowed_hosts.map((host) => (
                <li key={host}>
                  <span>
                    <Code text={host} /> <small>allowed host</small>
                  </span>
                  {session.liveness !== "ended" && (
                    <Action
                      subject={host}
                      run={() => removeHost(session.id, host)}
                      done={`${host} is off the session's list.`}
                    >
                      Remove host
                    </Action>
                  )}
                </li>
              ))}
              {grants.map(({ id, name, scope, outdated }) => (
                <li key={id}>
                  <span>
                    <Code text={name} />{" "}
                    <small>
                      {outdated
                        ? "granted before the tool changed"
                        : `granted for ${scope === "plan" ? "one plan" : `this ${scope}`}`}
                    </small>
                  </span>
                  <Action
                    subject={id}
                    run={() => client.call("grant.revoke", { id })}
                    done={`The grant for ${name} is revoked.`}
                  >
                    Revoke grant
                  </Action>
                </li>
              ))}
            </ul>
          );
        }}
      </Loaded>
    </Card>
  );
}
