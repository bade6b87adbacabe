import { type Command, Option } from "commander";
import { RequestError } from "../../../runtime/base/errors.ts";
import type { Params, Result, Session } from "../../client/index.ts";
import { capSource, sessionStates } from "../../text/sessions.ts";
import { ALLOW_HOST, dollars, hostEntries, paged, repeated } from "../arguments.ts";
import { type Cells, details, money, moreHint, remark, table, when } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";
import { sessionId } from "../session-names.ts";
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
  keepBreaker?: boolean;
  allowHost?: string[];
  removeHost?: string[];
}

const stateOf = ({ state, breaker_open }: Session): string =>
  state === "active" && breaker_open ? "breaker open" : state;

const nowOf = (session: Session): string => sessionStates(session).join(", ").replace("_", " ");

const capOf = ({ cap }: Session): string | undefined =>
  cap ? `${money(cap.left)} left of ${money(cap.limit)} (${capSource(cap)})` : undefined;

function spendOf({ spent, spent_on: { models, tools, recorded } }: Session): string {
  const parts = Object.entries({ models, tools, recorded }).filter(([, usd]) => usd > 0);
  return (
    money(spent) + (spent > 0 ? ` (${parts.map(([part, usd]) => `${part} ${money(usd)}`).join(", ")})` : "")
  );
}

function renderSession(session: Session & { token?: string }): string {
  const readmit = `Its client gets no new session in this folder until: toolward session readmit ${session.id}`;
  return details({
    id: session.id,
    token: session.token,
    name: session.name,
    client: session.client ?? undefined,
    state: stateOf(session),
    now: nowOf(session),
    blocked: session.blocked?.reason,
    "to lift it": session.blocked?.remedy,
    "locked out": session.locked_out ? readmit : undefined,
    profile: session.profile,
    "allowed profiles": session.allowed_profiles.join(", "),
    "allowed hosts": session.allowed_hosts?.join(", ") || undefined,
    workspace: session.workspace,
    spent: spendOf(session),
    held: money(session.held),
    "max cost": money(session.max_cost),
    "tightest cap": capOf(session),
    created: when(session.created_at),
  });
}

function renderList({ sessions, next_cursor }: Result<"session.list">): string {
  const cells: Cells<Session> = {
    id: (it) => it.id,
    name: (it) => it.name,
    state: stateOf,
    now: nowOf,
    profile: (it) => it.profile,
    spent: (it) => money(it.spent),
    "max cost": (it) => money(it.max_cost),
    "tightest cap": capOf,
    workspace: (it) => it.workspace,
  };
  return (
    table(sessions, cells, "No sessions. Make one with: toolward session create") + moreHint(next_cursor)
  );
}

async function update(
  named: string,
  { maxCost, keepBreaker: keep_breaker, allowHost = [], removeHost = [], ...flags }: UpdateFlags,
): Promise<void> {
  const changesHosts = allowHost.length + removeHost.length > 0;
  if (maxCost === undefined && !changesHosts)
    throw new RequestError("invalid_params", "Give --max-cost, --allow-host or --remove-host.");
  const id = await sessionId(named);
  await asOperator(async (client) => {
    const before = await client.call("session.get", { id });
    const absent = removeHost.find((host) => !before.allowed_hosts.includes(host));
    if (absent)
      throw new RequestError(
        "invalid_params",
        `${absent} is not on the session's list. See: toolward session show ${id}`,
      );
    const kept = before.allowed_hosts.filter((host) => !removeHost.includes(host));
    const allowed_hosts = changesHosts ? [...kept, ...allowHost] : undefined;
    const max_cost = maxCost === "none" ? null : maxCost;
    const session = await client.call("session.update", { id, max_cost, keep_breaker, allowed_hosts });
    present(session, flags, renderSession);
    if (before.breaker_open && !session.breaker_open)
      remark("Its breaker was open, and is now reset. To set a cap without that, add --keep-breaker.");
  });
}

async function resume(
  named: string,
  { only, ...flags }: JsonFlag & Pick<Params<"session.resume">, "only">,
): Promise<void> {
  const id = await sessionId(named);
  await asOperator(async (client) => {
    const before = await client.call("session.get", { id });
    present(await client.call("session.resume", { id, only }), flags, renderSession);
    if (before.paused && before.breaker_open && !only)
      remark("Its pause is ended and its breaker is reset. To do only one of them, add --only.");
  });
}

export function addSessionCommands(program: Command): void {
  const group = program.command("session").description("an agent's identity and budget");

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

  paged(query(group, "list", "list sessions: the live ones, then the idle, then the ended"))
    .addOption(
      new Option("--order <order>", "or newest first")
        .choices(["live_first", "newest"])
        .default("live_first"),
    )
    .addOption(new Option("--liveness <kind>", "only these").choices(["live", "idle", "ended"]))
    .action(({ json, ...params }: JsonFlag & Params<"session.list">) =>
      ask("session.list", params, { json }, renderList),
    );

  query(group, "update <session>", "change a session's cap and reset its breaker, or change its hosts")
    .option("--max-cost <usd>", 'the new cap, or "none"', (text) => (text === "none" ? text : dollars(text)))
    .option("--keep-breaker", "leave its breaker as it is")
    .option(...ALLOW_HOST)
    .option("--remove-host <host>", "a host to take off its list; may be given more than once", hostEntries)
    .action(update);

  query(group, "resume <session>", "end a session's pause, and reset its breaker")
    .addOption(new Option("--only <which>", "do only one of the two").choices(["pause", "breaker"]))
    .action(resume);

  query(group, "revoke <session>", "stop a session for good: end its token, and drop its open plans")
    .option("--readmit", "let its MCP client start again, in a new session")
    .action(async (named: string, { readmit, ...flags }: JsonFlag & { readmit?: boolean }) =>
      ask("session.revoke", { id: await sessionId(named), readmit }, flags, renderSession),
    );

  for (const [verb, method, description] of [
    ["show", "session.get", "show one session"],
    ["pause", "session.pause", "start no more of a session's jobs, and stop its wrapped program"],
    ["readmit", "session.readmit", "let the MCP client of a revoked session have a new one"],
  ] as const) {
    query(group, `${verb} <session>`, description).action(async (named: string, flags: JsonFlag) =>
      ask(method, { id: await sessionId(named) }, flags, renderSession),
    );
  }
}
