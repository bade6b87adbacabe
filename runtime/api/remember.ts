// "Approve, and do not ask again."
import { closeApproval } from "../gate/approvals.ts";
import { grantReason, makeGrant } from "../gate/operator-grants.ts";
import { answeredBy, assertRoomFor, termsOf } from "../gate/remembering.ts";
import type { Outcome } from "../protocol/approval-outcomes.ts";
import type { GrantScope } from "../protocol/operator-grants.ts";
import type { Transaction } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import type { OperatorGrant } from "../store/tables/operator-grants.ts";
import { outcomeOfDecision } from "./approval-outcomes.ts";
import type { Services } from "./services.ts";

export interface Remembered {
  /** The first two are by the approval's id. */
  outcomes: Map<string, Outcome>;
  grants: Map<string, string>;
  also_answered: string[];
}

function outcomeOf(tx: Transaction, approval: Approval, { kind, name, scope }: OperatorGrant): Outcome {
  if (kind === "host") return { result: "done", message: `Programs in this ${scope} can now reach ${name}.` };
  const outcome = outcomeOfDecision(tx, approval, "approve");
  return {
    ...outcome,
    message: `${outcome.message} In this ${scope}, ${name} now asks only where a rule says so.`,
  };
}

/**
 * Approves all in one commit with their grants, or none if one cannot be remembered. A host is not added to its
 * session as by a plain approval, or it would outlast its grant.
 */
export async function approveAndRemember(
  { store, tools, runtime, jails }: Pick<Services, "store" | "tools" | "runtime" | "jails">,
  findPending: () => Approval[],
  scope: GrantScope,
  reason: string | null,
): Promise<Remembered> {
  const { made, ...remembered } = await store.commit((tx) => {
    const wanted = findPending().map((approval) => ({
      approval,
      terms: termsOf({ store, tools }, approval, scope),
    }));
    assertRoomFor(
      store,
      wanted.map(({ terms }) => terms),
    );
    const made = wanted.map(({ approval, terms }) => {
      closeApproval(tx, approval, "approved", reason);
      return { approval, grant: makeGrant(tx, terms, approval) };
    });
    const answered = answeredBy(tx, [...new Set(made.map(({ grant }) => grant))]);
    for (const { approval, grant } of answered)
      closeApproval(tx, approval, "withdrawn", grantReason(grant), grant.id);
    // Ids follow the clock, so the calls go on in the order in which they were made.
    const jobs = [...made, ...answered].flatMap(({ approval }) => approval.job ?? []);
    for (const job of jobs.sort()) runtime.unpark(tx, job);
    return {
      made,
      outcomes: new Map(made.map(({ approval, grant }) => [approval.id, outcomeOf(tx, approval, grant)])),
      grants: new Map(made.map(({ approval, grant }) => [approval.id, grant.id])),
      also_answered: answered.map(({ approval }) => approval.id),
    };
  });
  if (made.some(({ grant }) => grant.kind === "host")) await jails.applyNewHosts();
  return remembered;
}
