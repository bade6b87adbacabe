import { realpathSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { quote, RequestError } from "../base/errors.ts";
import { newId, newToken, sha256 } from "../base/ids.ts";
import { capToMicros } from "../base/money.ts";
import { projectOf } from "../config/tiers.ts";
import { resetBreaker } from "../gate/breaker.ts";
import { setAllowedHosts } from "../gate/host-approvals.ts";
import { endPlan } from "../plans/end.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import type { SessionView } from "../protocol/shapes.ts";
import { markRevoked } from "../sessions/ending.ts";
import { countByLiveness, listLiveFirst } from "../sessions/live-first.ts";
import { clientName, sessionName } from "../sessions/names.ts";
import { sessionNamed } from "../sessions/search.ts";
import type { Transaction } from "../store/store.ts";
import type { Session } from "../store/tables/sessions.ts";
import { type Caller, type Handlers, sessionFor } from "./caller.ts";
import { sessionView, type ViewServices } from "./session-view.ts";

function realWorkspace(home: string, given: string): string {
  const refuse = (why: string): RequestError =>
    RequestError.invalid([{ path: ["workspace"], message: `${quote(given)} ${why}` }]);
  if (!isAbsolute(given) || given.includes("\0")) throw refuse("is not an absolute path");
  let real: string;
  try {
    real = realpathSync(given);
  } catch {
    throw refuse("does not exist");
  }
  if (!statSync(real).isDirectory()) throw refuse("is not a folder");
  if (isWithin(home, real)) throw refuse("is inside the Toolward home, which no tool may see");
  return real;
}

function change(
  services: ViewServices,
  caller: Caller,
  id: string | undefined,
  write: (tx: Transaction, session: Session) => void,
): Promise<SessionView> {
  return services.store.commit((tx) => {
    const session = sessionFor(tx, caller, id);
    if (session.state === "revoked") throw new RequestError("conflict", `The session ${id} is revoked.`);
    write(tx, session);
    return sessionView(services, tx.sessions.get(session.id));
  });
}

function setPaused(tx: Transaction, { id, paused }: Session, to: 0 | 1): void {
  if (paused === to) return;
  tx.sessions.update(id, { paused: to });
  tx.audit.append(to ? "session.paused" : "session.resumed", { session: id });
}

export const sessionHandlers = {
  "session.create": (services, _, params) => {
    const { home, store, config } = services;
    const { made_by, profile = null, allowed_profiles, allowed_hosts, max_cost = null } = params;
    const workspace = params.workspace === undefined ? null : realWorkspace(home, params.workspace);
    const named = params.workspace === undefined ? null : resolve(params.workspace);
    const client = clientName(params.client);
    const origin = { client: client ?? null, made_by: made_by ?? null };
    const name = params.name ?? sessionName(origin, projectOf(config, workspace));
    const token = newToken();
    return store.commit((tx) => {
      for (const named of [profile ?? [], allowed_profiles].flat())
        resolveProfile(named, store.profiles.definitions);
      const session = tx.sessions.insert({
        id: newId("ses"),
        token_hash: sha256(token),
        name,
        ...origin,
        profile,
        allowed_profiles: JSON.stringify(allowed_profiles),
        allowed_hosts: JSON.stringify(allowed_hosts),
        workspace,
        workspace_as_named: named === workspace ? null : named,
        max_cost: capToMicros(max_cost),
        first_seq: tx.audit.head.seq + 1,
      });
      const context = {
        name,
        client,
        made_by,
        profile,
        allowed_profiles,
        allowed_hosts,
        max_cost,
        workspace,
      };
      tx.audit.append("session.created", { session: session.id }, { context });
      return { ...sessionView(services, session), token };
    });
  },

  "session.identify": (services, caller, params) =>
    change(services, caller, params.id, (tx, session) => {
      const client = clientName(params.client);
      if (session.client !== null || client === undefined) return;
      const project = projectOf(services.config, session.workspace);
      // Before migration 015, the names that Toolward gave had no project.
      const isGiven = ![project, ""].some((it) => session.name === sessionName(session, it));
      const name = isGiven ? session.name : sessionName({ ...session, client }, project);
      tx.sessions.updateIndexed(session.id, { client, name });
      tx.audit.append("session.identified", { session: session.id }, { context: { client, name } });
    }),

  "session.get": (services, caller, { id }) => sessionView(services, sessionFor(services.store, caller, id)),

  "session.search": (services, _, { name }) =>
    sessionView(services, sessionNamed(services.store, services.presence, name)),

  "session.list": (services, _, { order, ...query }) => {
    const { store, presence } = services;
    const { rows, next_cursor } =
      order === "live_first" || query.liveness
        ? listLiveFirst(store, presence, query)
        : store.sessions.list(query);
    return {
      sessions: rows.map((session) => sessionView(services, session)),
      counts: countByLiveness(store, presence),
      next_cursor,
    };
  },

  "session.update": async (services, caller, { id, max_cost, keep_breaker, allowed_hosts }) => {
    if (max_cost === undefined && !allowed_hosts)
      throw RequestError.invalid([
        { path: ["max_cost"], message: "is needed, unless allowed_hosts is given" },
      ]);
    const session = await change(services, caller, id, (tx) => {
      if (allowed_hosts) setAllowedHosts(tx, id, allowed_hosts);
      if (max_cost === undefined) return;
      tx.sessions.update(id, { max_cost: capToMicros(max_cost) });
      tx.audit.append("session.updated", { session: id }, { context: { max_cost } });
      if (!keep_breaker) resetBreaker(tx, id);
    });
    if (allowed_hosts) await services.jails.applyNewHosts(id);
    return session;
  },

  "session.pause": (services, caller, { id }) =>
    change(services, caller, id, (tx, session) => setPaused(tx, session, 1)),

  "session.resume": (services, caller, { id, only }) =>
    change(services, caller, id, (tx, session) => {
      if (only !== "pause") resetBreaker(tx, id);
      if (only !== "breaker") setPaused(tx, session, 0);
      services.runtime.startQueued();
    }),

  "session.revoke": async (services, caller, params) => {
    const { store, runtime, revocations } = services;
    const { id } = params;
    const plans = await store.commit((tx) => {
      const { state, made_by } = sessionFor(store, caller, id);
      if (state === "revoked") return [];
      markRevoked(tx, id, made_by === "mcp" && !params.readmit);
      tx.afterCommit(() => revocations.emit("revoked", id));
      const ended = store.plans
        .liveOf(id)
        .map((plan) =>
          endPlan(tx, runtime, plan, { state: "cancelled", reason: "The session was revoked." }),
        );
      tx.seenFiles.forget(id);
      return ended;
    });
    await Promise.all(plans.map((plan) => runtime.release(plan)));
    return sessionView(services, store.sessions.get(id));
  },

  "session.readmit": (services, caller, { id }) =>
    services.store.commit((tx) => {
      if (!sessionFor(tx, caller, id).locked_out)
        throw new RequestError("conflict", `The client of the session ${id} is not locked out.`);
      tx.audit.append("session.readmitted", { session: id });
      return sessionView(services, tx.sessions.update(id, { locked_out: 0 }));
    }),
} satisfies Partial<Handlers>;
