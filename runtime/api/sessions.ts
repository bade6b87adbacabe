import { realpathSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { quote, RequestError } from "../base/errors.ts";
import { newId, newToken, sha256 } from "../base/ids.ts";
import { capToMicros } from "../base/money.ts";
import type { Core } from "../open.ts";
import { endPlan, releasePlan } from "../plans/plans.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import type { SessionView } from "../protocol/shapes.ts";
import { type Caller, type Handlers, sessionFor } from "./caller.ts";
import { sessionView } from "./views.ts";

function realWorkspace({ home }: Core, given: string): string {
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

function change(core: Core, caller: Caller, id: string, write: () => void): Promise<SessionView> {
  return core.store.commit(() => {
    if (sessionFor(core, caller, id).state === "revoked")
      throw new RequestError("conflict", `The session ${id} is revoked.`);
    write();
    return sessionView(core, core.store.sessions.get(id));
  });
}

export const sessionHandlers = {
  "session.create": (core, _, params) => {
    const { store } = core;
    const { name = null, profile = null, allowed_profiles, max_cost = null } = params;
    const workspace = params.workspace === undefined ? null : realWorkspace(core, params.workspace);
    const token = newToken();
    return store.commit(() => {
      for (const named of [profile ?? [], allowed_profiles].flat())
        resolveProfile(named, store.profiles.definitions);
      const session = store.sessions.insert({
        id: newId("ses"),
        token_hash: sha256(token),
        name,
        profile,
        allowed_profiles: JSON.stringify(allowed_profiles),
        workspace,
        max_cost: capToMicros(max_cost),
        first_seq: store.audit.head.seq + 1,
      });
      const context = { name, profile, allowed_profiles, max_cost, workspace };
      store.audit.append("session.created", { session: session.id }, { context });
      return { ...sessionView(core, session), token };
    });
  },

  "session.get": (core, caller, { id }) => sessionView(core, sessionFor(core, caller, id)),

  "session.list": (core, _, query) => {
    const { rows, next_cursor } = core.store.sessions.list(query);
    return { sessions: rows.map((session) => sessionView(core, session)), next_cursor };
  },

  "session.update": (core, caller, { id, max_cost }) =>
    change(core, caller, id, () => {
      core.store.sessions.update(id, { max_cost: capToMicros(max_cost) });
      core.store.audit.append("session.updated", { session: id }, { context: { max_cost } });
      core.breaker.reset(id);
    }),

  "session.resume": (core, caller, { id }) => change(core, caller, id, () => core.breaker.reset(id)),

  "session.revoke": async (core, caller, { id }) => {
    const { store } = core;
    const plans = await store.commit(() => {
      if (sessionFor(core, caller, id).state === "revoked") return [];
      store.sessions.update(id, { state: "revoked" });
      store.audit.append("session.revoked", { session: id });
      store.afterCommit(() => core.signals.emit("revoked", id));
      const ended = store.plans
        .liveOf(id)
        .map((plan) => endPlan(core, plan, "cancelled", "The session was revoked."));
      store.seenFiles.forget(id);
      return ended;
    });
    await Promise.all(plans.map((plan) => releasePlan(core, plan)));
    return sessionView(core, store.sessions.get(id));
  },
} satisfies Partial<Handlers>;
