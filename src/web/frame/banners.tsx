// What the operator has to know in whichever view they are.
import type { StatusView } from "../../../runtime/protocol/shapes.ts";
import { configWarnings } from "../../text/config.ts";
import { client, connection } from "../live.ts";
import { Action } from "../parts/basics.tsx";
import { Line } from "../parts/text.tsx";

const TROUBLES: Record<string, string> = {
  offline: "The daemon is offline, so this may be out of date. The page will catch up when it is back.",
  silent:
    "The daemon is not answering, so this may be out of date. The page takes no decision until it answers. One that was already sent may still be carried out.",
};

export function Banners({ status }: { status: StatusView | undefined }) {
  const trouble = TROUBLES[connection.value.state];
  return (
    <>
      {trouble && (
        <p class="banner warn" role="alert">
          {trouble}
        </p>
      )}
      {status?.paused && (
        <p class="banner warn">
          Everything is paused: running jobs finish, and new ones queue.
          <Action run={() => client.call("daemon.resume")} done="Queued jobs start again.">
            Resume
          </Action>
        </p>
      )}
      {status?.unrestored?.map(({ plan, reason }) => (
        <p key={plan} class="banner warn" role="alert">
          <span>
            <Line text={reason} />
          </span>
          <Action run={() => client.call("plan.restore", { id: plan })}>Try again</Action>
        </p>
      ))}
      {configWarnings(status?.config).map((warning) => (
        <p key={warning} class="banner warn" role="alert">
          <Line text={warning} />
        </p>
      ))}
      {status?.mcp_servers
        .filter(({ state }) => state === "needs_login")
        .map(({ name }) => (
          <p key={name} class="banner warn" role="alert">
            <span>
              The MCP server {name} needs a login. Run <code class="chip">toolward mcp login {name}</code>
            </span>
          </p>
        ))}
    </>
  );
}
