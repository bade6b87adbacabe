import { basename, isAbsolute, relative } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { realPathOf } from "../../sandbox/process/contents/machine-files.ts";
import { providersIn } from "../agents/providers.ts";
import { quote, RequestError } from "../base/errors.ts";
import { isoTime } from "../base/time.ts";
import type { ValidParams } from "../protocol/methods.ts";
import type { WrapView } from "../protocol/wraps.ts";
import type { Plan } from "../store/tables/plans.ts";
import { hostsOfSession } from "../store/tables/sessions.ts";
import type { WrapRow } from "../store/tables/wraps.ts";
import { type Caller, type Handlers, livePlanFor, planFor } from "./caller.ts";
import { planHandlers } from "./plans.ts";
import type { Services } from "./services.ts";
import { sessionHandlers } from "./sessions.ts";

type Asked = ValidParams<"wrap.start">;

const viewOf = (row: WrapRow): WrapView => ({
  process: row.process,
  plan: row.plan,
  command: row.command,
  client: row.client ?? undefined,
  checkpoints: row.checkpoints,
  started_at: isoTime(row.started_ms),
  running: row.ended_ms === null,
  exit_code: row.exit_code ?? undefined,
  ended_because: row.end_reason ?? undefined,
  blocked_hosts: JSON.parse(row.blocked_hosts),
});

async function newPlan(services: Services, caller: Caller, asked: Asked): Promise<Plan> {
  const { profile, max_cost, allowed_hosts = [], workspace = asked.cwd } = asked;
  const client = basename(asked.command[0] ?? "");
  const terms = { client, profile, allowed_profiles: [], allowed_hosts, max_cost, workspace };
  const session = await sessionHandlers["session.create"](services, caller, { ...terms, made_by: "wrap" });
  try {
    const { id } = await planHandlers["plan.create"](services, caller, { session: session.id });
    return services.store.plans.get(id);
  } catch (error) {
    await sessionHandlers["session.revoke"](services, caller, session);
    throw error;
  }
}

function planToResume({ store, policies }: Services, caller: Caller, id: string, asked: Asked): Plan {
  const plan = livePlanFor(store, caller, id);
  const { name } = policies.of(plan).profile;
  const refusal = (why: string): RequestError => new RequestError("invalid_params", `The plan ${id} ${why}.`);
  if (store.sessions.get(plan.session).paused)
    throw new RequestError(
      "conflict",
      `Its session is paused, so nothing starts. To go on: toolward session resume ${plan.session}`,
    );
  if (plan.workspace === null) throw refusal("has no workspace. Leave --resume out");
  if (asked.profile !== undefined && asked.profile !== name)
    throw refusal(
      `keeps its profile ${quote(name)}, and cannot take ${quote(asked.profile)}. Leave --profile out`,
    );
  if (asked.workspace !== undefined && realPathOf(asked.workspace) !== plan.workspace)
    throw refusal(`works in ${plan.workspace}, not in ${asked.workspace}. Leave --workspace out`);
  return plan;
}

/** Sets the cap, adds the hosts, and lets the plan go on after a pause or a run of failures. */
async function reopen(services: Services, caller: Caller, plan: Plan, asked: Asked): Promise<void> {
  const session = services.store.sessions.get(plan.session);
  const { max_cost } = asked;
  const allowed_hosts = asked.allowed_hosts && [
    ...new Set([...hostsOfSession(session), ...asked.allowed_hosts]),
  ];
  if (max_cost !== undefined || allowed_hosts)
    await sessionHandlers["session.update"](services, caller, { id: session.id, max_cost, allowed_hosts });
  await planHandlers["plan.resume"](services, caller, plan);
}

/** Relative to the workspace. A caller outside it starts at its top. */
function startFolder(workspace: string, cwd: string): string {
  const real = realPathOf(cwd);
  return (isWithin(workspace, real) && relative(workspace, real)) || ".";
}

export const wrapHandlers = {
  "wrap.start": async (services, caller, asked) => {
    const { store, wraps } = services;
    const { resume, command, program, env, terminal, detached, joins_output } = asked;
    for (const field of ["program", "cwd"] as const)
      if (!isAbsolute(asked[field]))
        throw RequestError.invalid([
          { path: [field], message: `${quote(asked[field])} is not an absolute path` },
        ]);
    if (store.settings.isPaused)
      throw new RequestError("conflict", "Toolward is paused, so nothing starts. To go on: toolward resume");
    const providers = providersIn(env);
    const { seq } = store.audit.head;
    const plan =
      resume === undefined
        ? await newPlan(services, caller, asked)
        : planToResume(services, caller, resume, asked);
    const workspace = plan.workspace as string;
    const { row, notices } = await wraps.start(plan, {
      command,
      program,
      workspace,
      cwd: startFolder(workspace, asked.cwd),
      env,
      providers,
      terminal,
      detached,
      joins_output,
      callerWaits: caller.waits,
      has_cap: asked.max_cost !== undefined,
      reopen: resume === undefined ? undefined : () => reopen(services, caller, plan, asked),
    });
    return { ...viewOf(row), notices, seq };
  },

  "wrap.screen": async ({ store, wraps }, caller, { plan, known }) => {
    const run = wraps.runOf(planFor(store, caller, plan).id);
    const kept = run?.streams?.screen;
    if (!run || !kept)
      throw new RequestError(
        "not_found",
        `No screen is kept for the plan ${plan}. Only a wrapped program has one, and a restart of the daemon drops it.`,
      );
    const { version } = kept;
    const running = !run.exited.aborted;
    const screen = version === known ? undefined : await kept.read();
    return { screen, version, running, has_gaps: kept.hasGaps };
  },

  "wrap.list": ({ store }, caller, { plan, limit }) => ({
    runs: store.wraps.latest(plan && planFor(store, caller, plan).id, limit).map(viewOf),
  }),
} satisfies Partial<Handlers>;
