import { toUsd } from "../base/money.ts";
import type { Core } from "../open.ts";
import type { StatusView } from "../protocol/shapes.ts";
import type { SessionTotals } from "../store/tables/sessions.ts";
import type { Caller, Handlers } from "./caller.ts";

function totalsFor({ store }: Core, { session: id }: Caller): SessionTotals {
  if (id === undefined) return store.sessions.totals();
  const session = store.sessions.get(id);
  return { ...session, active: 1, stopped: session.breaker_open };
}

function statusOf(core: Core, caller: Caller): StatusView {
  const { store, tools, config } = core;
  const { session } = caller;
  const { active, stopped, spent, succeeded, failed, denied, cancelled, unknown } = totalsFor(core, caller);
  const { jobs, queued, running, held } =
    session === undefined ? store.jobs.open.total : store.jobs.open.of(session);
  return {
    version: core.version,
    pid: process.pid,
    uptime_s: Math.round(process.uptime()),
    paused: store.settings.isPaused,
    sessions: { active, breaker_open: stopped },
    plans: { open: store.plans.countLive(session) },
    unrestored: [...core.stages.unrestored]
      .filter(([plan]) => session === undefined || store.plans.get(plan).session === session)
      .map(([plan, reason]) => ({ plan, reason })),
    jobs: {
      queued,
      awaiting_approval: jobs - queued - running,
      running,
      succeeded,
      failed,
      denied,
      cancelled,
      unknown,
    },
    approvals: { pending: store.approvals.countPending(session) },
    spend: {
      total: toUsd(spent),
      today: toUsd(session === undefined ? store.spend.today() : store.spend.todayOf(session)),
      held: toUsd(held),
      max_daily_cost: config.max_daily_cost ?? null,
    },
    tools: { loaded: tools.tools.length, broken: tools.broken.length },
    hosts: session === undefined ? core.runtime.hosts() : [],
    mcp_servers: session === undefined ? core.upstreams.status() : [],
    audit: store.audit.head,
  };
}

async function setPaused(core: Core, caller: Caller, isPaused: boolean): Promise<StatusView> {
  const { store } = core;
  await store.commit(() => {
    if (store.settings.isPaused === isPaused) return;
    store.settings.setPaused(isPaused);
    store.audit.append(isPaused ? "daemon.paused" : "daemon.resumed", {});
    core.scheduler.wake();
  });
  return statusOf(core, caller);
}

export const daemonHandlers = {
  status: statusOf,
  "daemon.pause": (core, caller) => setPaused(core, caller, true),
  "daemon.resume": (core, caller) => setPaused(core, caller, false),
} satisfies Partial<Handlers>;
