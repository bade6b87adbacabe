import { toUsd } from "../base/money.ts";
import type { StatusView } from "../protocol/shapes.ts";
import type { Store } from "../store/store.ts";
import type { SessionTotals } from "../store/tables/sessions.ts";
import type { Caller, Handlers } from "./caller.ts";
import type { Services } from "./services.ts";

function totalsFor(store: Store, { session: id }: Caller): SessionTotals {
  if (id === undefined) return store.sessions.totals();
  const session = store.sessions.get(id);
  return { ...session, active: 1, stopped: session.breaker_open };
}

function statusOf(services: Services, caller: Caller): StatusView {
  const { version, store, tools, config, configReloader, transfers, mcpServers, hostStatus } = services;
  const { session } = caller;
  const { active, stopped, spent, succeeded, failed, denied, cancelled, unknown } = totalsFor(store, caller);
  const { jobs, queued, running, held } =
    session === undefined ? store.jobs.open.total : store.jobs.open.of(session);
  return {
    version,
    pid: process.pid,
    uptime_s: Math.round(process.uptime()),
    paused: store.settings.isPaused,
    sessions: { active, breaker_open: stopped },
    plans: { open: store.plans.countLive(session) },
    unrestored: [...transfers.unrestored]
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
    hosts: session === undefined ? hostStatus() : [],
    mcp_servers: session === undefined ? mcpServers.status() : [],
    config: session === undefined ? configReloader.view : undefined,
    audit: store.audit.head,
  };
}

async function setPaused(services: Services, caller: Caller, isPaused: boolean): Promise<StatusView> {
  const { store, runtime } = services;
  await store.commit((tx) => {
    if (tx.settings.isPaused === isPaused) return;
    tx.settings.setPaused(isPaused);
    tx.audit.append(isPaused ? "daemon.paused" : "daemon.resumed", {});
    runtime.startQueued();
  });
  return statusOf(services, caller);
}

export const daemonHandlers = {
  status: statusOf,
  "config.reload": ({ configReloader }) => configReloader.reload(),
  "daemon.pause": (services, caller) => setPaused(services, caller, true),
  "daemon.resume": (services, caller) => setPaused(services, caller, false),
} satisfies Partial<Handlers>;
