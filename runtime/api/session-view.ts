import { toUsd } from "../base/money.ts";
import { isoTime } from "../base/time.ts";
import { projectOf } from "../config/tiers.ts";
import { unspentOf } from "../gate/wallet.ts";
import type { CapView } from "../protocol/session-view.ts";
import type { SessionView } from "../protocol/shapes.ts";
import type { BindingCap } from "../sessions/blocks.ts";
import { hostsOfSession, type Session } from "../store/tables/sessions.ts";
import type { Services } from "./services.ts";

export type ViewServices = Pick<Services, "store" | "config" | "standings">;

const capView = (cap: BindingCap): CapView => ({
  ...cap,
  limit: toUsd(cap.limit),
  spent: toUsd(cap.spent),
  held: toUsd(cap.held),
  left: toUsd(Math.max(0, unspentOf(cap) - cap.held)),
});

export function sessionView({ store, config, standings }: ViewServices, session: Session): SessionView {
  const { spent, spent_on_models, spent_elsewhere, last_job_ms } = session;
  const { liveness, cap, blocked } = standings.of(session);
  return {
    id: session.id,
    name: session.name,
    client: session.client,
    project: projectOf(config, session.workspace) || null,
    made_by: session.made_by,
    state: session.state,
    liveness,
    paused: session.paused === 1,
    locked_out: session.locked_out === 1,
    profile: session.profile,
    allowed_profiles: JSON.parse(session.allowed_profiles),
    allowed_hosts: hostsOfSession(session),
    workspace: session.workspace,
    spent: toUsd(spent),
    spent_on: {
      models: toUsd(spent_on_models),
      tools: toUsd(spent - spent_on_models - spent_elsewhere),
      recorded: toUsd(spent_elsewhere),
    },
    held: toUsd(store.jobs.open.of(session.id).held),
    max_cost: session.max_cost === null ? null : toUsd(session.max_cost),
    cap: cap && capView(cap),
    blocked,
    breaker_open: session.breaker_open === 1,
    created_at: isoTime(session.created_ms),
    last_job_at: last_job_ms === null ? null : isoTime(last_job_ms),
  };
}
