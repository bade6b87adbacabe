import type { Command } from "commander";
import { RequestError } from "../../../runtime/base/errors.ts";
import type { Session } from "../../client/index.ts";
import { ALLOW_HOST, dollars, hostEntries, type Paging, paged, repeated } from "../arguments.ts";
import { type Cells, details, money, moreHint, table, when } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";
import { asNamed } from "../workspace-paths.ts";

interface CreateFlags extends JsonFlag {
  name?: string;
  profile?: string;
  allowProfile?: string[];
  allowHost?: string[];
  maxCost?: number;
  workspace?: string;
}

interface UpdateFlags extends JsonFlag {
  maxCost?: number | "none";
  allowHost?: string[];
  removeHost?: string[];
}

const stateOf = ({ state, breaker_open }: Session): string =>
  state === "active" && breaker_open ? "breaker open" : state;

function renderSession(session: Session & { token?: string }): string {
  return details({
    id: session.id,
    token: session.token,
    name: session.name,
    state: stateOf(session),
    profile: session.profile,
    "allowed profiles": session.allowed_profiles.join(", "),
    "allowed hosts": session.allowed_hosts?.join(", ") || undefined,
    workspace: session.workspace,
    spent: money(session.spent),
    held: money(session.held),
    "max cost": money(session.max_cost),
    created: when(session.created_at),
  });
}

async function update(
  id: string,
  { maxCost, allowHost = [], removeHost = [], ...flags }: UpdateFlags,
): Promise<void> {
  const changesHosts = allowHost.length + removeHost.length > 0;
  if (maxCost === undefined && !changesHosts)
    throw new RequestError("invalid_params", "Give --max-cost, --allow-host or --remove-host.");
  await asOperator(async (client) => {
    const hosts = changesHosts ? (await client.call("session.get", { id })).allowed_hosts : undefined;
    const absent = removeHost.find((host) => !hosts?.includes(host));
    if (absent)
      throw new RequestError(
        "invalid_params",
        `${absent} is not on the session's list. See: toolward session show ${id}`,
      );
    const allowed_hosts = hosts && [...hosts.filter((host) => !removeHost.includes(host)), ...allowHost];
    const max_cost = maxCost === "none" ? null : maxCost;
    const session = await client.call("session.update", { id, max_cost, allowed_hosts });
    present(session, flags, renderSession);
  });
}

export function addSessionCommands(program: Command): void {
  const group = program.command("session").description("an agent's identity and wallet");

  query(group, "create", "make a session and print its token, once")
    .option("--name <name>", "what to call it")
    .option("--profile <name>", "the automation profile of its plans")
    .option(
      "--allow-profile <name>",
      "a profile that the agent may choose; may be given more than once",
      repeated,
    )
    .option(...ALLOW_HOST)
    .option("--max-cost <usd>", "the most that it may spend", dollars)
    .option("--workspace <dir>", "the folder that its tools work in")
    .action(({ name, profile, allowProfile, allowHost, maxCost, workspace, ...flags }: CreateFlags) => {
      const params = {
        name,
        profile,
        allowed_profiles: allowProfile,
        allowed_hosts: allowHost,
        max_cost: maxCost,
        workspace: workspace && asNamed(workspace),
      };
      return ask("session.create", params, flags, renderSession);
    });

  paged(query(group, "list", "list sessions, newest first")).action(
    ({ json, ...paging }: JsonFlag & Paging) =>
      ask("session.list", paging, { json }, ({ sessions, next_cursor }) => {
        const cells: Cells<Session> = {
          id: (it) => it.id,
          name: (it) => it.name,
          state: stateOf,
          profile: (it) => it.profile,
          spent: (it) => money(it.spent),
          "max cost": (it) => money(it.max_cost),
          workspace: (it) => it.workspace,
        };
        return (
          table(sessions, cells, "No sessions. Make one with: toolward session create") +
          moreHint(next_cursor)
        );
      }),
  );

  query(group, "update <id>", "change a session's cap and reset its breaker, or change its hosts")
    .option("--max-cost <usd>", 'the new cap, or "none"', (text) => (text === "none" ? text : dollars(text)))
    .option(...ALLOW_HOST)
    .option("--remove-host <host>", "a host to take off its list; may be given more than once", hostEntries)
    .action(update);

  for (const [verb, method, description] of [
    ["show", "session.get", "show one session"],
    ["resume", "session.resume", "reset a session's breaker"],
    ["revoke", "session.revoke", "end a session's token, and cancel its plans"],
  ] as const) {
    query(group, `${verb} <id>`, description).action((id: string, flags: JsonFlag) =>
      ask(method, { id }, flags, renderSession),
    );
  }
}
