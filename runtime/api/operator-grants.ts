import { pacer } from "../../sandbox/base/pacer.ts";
import { quote, RequestError } from "../base/errors.ts";
import { isoTime } from "../base/time.ts";
import { endGrant } from "../gate/operator-grants.ts";
import { answeredBy, distinctTerms, termsOf } from "../gate/remembering.ts";
import { subjectOf } from "../plans/story/subject.ts";
import type { Result } from "../protocol/methods.ts";
import type { GrantView } from "../protocol/operator-grants.ts";
import type { OperatorGrant } from "../store/tables/operator-grants.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { approvalFor, type Handlers } from "./caller.ts";

function grantView(tools: ToolRegistry, grant: OperatorGrant): GrantView {
  const { id, kind, name, version, scope, plan, session, workspace, approval } = grant;
  const outdated = kind === "tool" && tools.find(name)?.version !== version;
  const created_at = isoTime(grant.created_ms);
  return { id, kind, name, version, outdated, scope, plan, session, workspace, approval, created_at };
}

export const grantHandlers = {
  "grant.list": ({ store, tools }, _, query) => {
    const { rows, next_cursor } = store.operatorGrants.list(query);
    return { grants: rows.map((grant) => grantView(tools, grant)), next_cursor };
  },

  "grant.preview": async ({ store, tools }, caller, { ids, remember, limit }) => {
    const given = new Set(ids);
    const terms = [...given].map((id) => termsOf({ store, tools }, approvalFor(store, caller, id), remember));
    const others = answeredBy(store, distinctTerms(terms)).filter(({ approval }) => !given.has(approval.id));
    const approvals: Result<"grant.preview">["approvals"] = [];
    // An input may be large.
    const pace = pacer();
    for (const { approval } of others.slice(0, limit)) {
      const { id, kind, session, plan, tool, covers } = approval;
      const subject =
        kind === "host" ? covers : subjectOf(tool, JSON.parse(store.approvals.find(id)?.input ?? "null"));
      approvals.push({ id, session, plan, tool, subject });
      await pace();
    }
    return { approvals, count: others.length };
  },

  "grant.revoke": async ({ store, tools, jails }, _, { id }) => {
    const grant = await store.commit((tx) => {
      const found = tx.operatorGrants.find(id);
      if (!found) throw new RequestError("not_found", `There is no grant ${quote(id)}. It may have ended.`);
      endGrant(tx, found, "revoked");
      return found;
    });
    if (grant.kind === "host") await jails.applyNewHosts();
    return grantView(tools, grant);
  },
} satisfies Partial<Handlers>;
