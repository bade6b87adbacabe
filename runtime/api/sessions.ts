import { realpathSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { quote, RequestError } from "../base/errors.ts";
import { newId, newToken, sha256 } from "../base/ids.ts";
import { capToMicros } from "../base/money.ts";
import { resetBreaker } from "../gate/breaker.ts";
import { setAllowedHosts } from "../gate/host-approvals.ts";
import { endGrantsOf } from "../gate/operator-grants.ts";
import { endPlan } from "../plans/end.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import type { SessionView } from "../protocol/shapes.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Caller, type Handlers, sessionFor } from "./caller.ts";
import { sessionView } from "./views.ts";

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
  store: Store,
  caller: Caller,
  id: string,
  write: (tx: Transaction) => void,
): Promise<SessionView> {
  return store.commit((tx) => {
    if (sessionFor(store, caller, id).state === "revoked")
      throw new RequestError("conflict", `The session ${id} is revoked.`);
    write(tx);
    return sessionView(store, store.sessions.get(id));
  });
}

export const sessionHandlers = {
  "session.create": ({ home, store }, _, params) => {
    const { name = null, profile = null, allowed_profiles, allowed_hosts, max_cost = null } = params;
    const workspace = params.workspace === undefined ? null : realWorkspace(home, params.workspace);
    const named = params.workspace === undefined ? null : resolve(params.workspace);
    const token = newToken();
    return store.commit((tx) => {
      for (const named of [profile ?? [], allowed_profiles].flat())
        resolveProfile(named, store.profiles.definitions);
      const session = tx.sessions.insert({
        id: newId("ses"),
        token_hash: sha256(token),
        name,
        profile,
        allowed_profiles: JSON.stringify(allowed_profiles),
        allowed_hosts: JSON.stringify(allowed_hosts),
        workspace,
        workspace_as_named: named === workspace ? null : named,
        max_cost: capToMicros(max_cost),
        first_seq: tx.audit.head.seq + 1,
      });
      const context = { name, profile, allowed_profiles, allowed_hosts, max_cost, workspace };
      tx.audit.append("session.created", { session: session.id }, { context });
      return { ...sessionView(store, session), token };
    });
  },

  "session.get": ({ store }, caller, { id }) => sessionView(store, sessionFor(store, caller, id)),

  "session.list": ({ store }, _, query) => {
    const { rows, next_cursor } = store.sessions.list(query);
    return { sessions: rows.map((session) => sessionView(store, session)), next_cursor };
  },

  "session.update": async ({ store, jails }, caller, { id, max_cost, allowed_hosts }) => {
    if (max_cost === undefined && !allowed_hosts)
      throw RequestError.invalid([
        { path: ["max_cost"], message: "is needed, unless allowed_hosts is given" },
      ]);
    const session = await change(store, caller, id, (tx) => {
      if (allowed_hosts) setAllowedHosts(tx, id, allowed_hosts);
      if (max_cost === undefined) return;
      tx.sessions.update(id, { max_cost: capToMicros(max_cost) });
      tx.audit.append("session.updated", { session: id }, { context: { max_cost } });
      resetBreaker(tx, id);
    });
    if (allowed_hosts) await jails.applyNewHosts(id);
    return session;
  },

  "session.resume": ({ store }, caller, { id }) => change(store, caller, id, (tx) => resetBreaker(tx, id)),

  "session.revoke": async ({ store, runtime, revocations }, caller, { id }) => {
    const plans = await store.commit((tx) => {
      if (sessionFor(store, caller, id).state === "revoked") return [];
      tx.sessions.update(id, { state: "revoked" });
      tx.audit.append("session.revoked", { session: id });
      tx.afterCommit(() => revocations.emit("revoked", id));
      const ended = store.plans
        .liveOf(id)
        .map((plan) =>
          endPlan(tx, runtime, plan, { state: "cancelled", reason: "The session was revoked." }),
        );
      endGrantsOf(tx, id, "The session was revoked.");
      tx.seenFiles.forget(id);
      return ended;
    });
    await Promise.all(plans.map((plan) => runtime.release(plan)));
    return sessionView(store, store.sessions.get(id));
  },
} satisfies Partial<Handlers>;
