// Makes a grant for a tool, calls the tool from inside and outside of its place, and ends the grant.
import { setTimeout as sleep } from "node:timers/promises";
import { resultOf } from "../../driver/link.ts";
import { decide } from "../../driver/operator.ts";
import { isCutOff, takeTurns } from "../turn.ts";

/** Each way's scope, and how its grant ends. */
const WAYS = {
  "for a plan, and revoked": ["plan", revoke],
  "for a session, and revoked under a queued call": ["session", revokeUnderQueuedCall],
  "for a project, and revoked beside a call": ["project", revokeBesideCall],
  "that ended with its plan": ["plan", (_, plan) => plan.order("plan.close")],
  "that ended with its session": ["session", revokeSession],
};
export const WAY_NAMES = Object.keys(WAYS);
export const AIMS = ["the making of a grant", "the revocation of a grant"];

export const act = (world, random, isOver) => takeTurns(world, random, isOver, WAY_NAMES, play);

async function play(turn, way) {
  const [scope, end] = WAYS[way];
  const workspace = turn.newWorkspace();
  const inNewSession = async (...settings) => turn.openPlan(await turn.openSession(...settings));
  const plan = await inNewSession("wary", workspace);
  const sibling = await turn.openPlan(plan.session);
  const neighbour = await inNewSession("wary", workspace);
  const stranger = await inNewSession("wary", turn.newWorkspace());
  const unattended = await inNewSession("wary-unattended", workspace);
  const covered = { plan: [plan], session: [plan, sibling], project: [plan, sibling, neighbour] }[scope];

  const grant = await makeGrant(turn, plan, "post", scope);
  // Most starts change this tool, so only the checker can tell what its grant covers.
  const other = await makeGrant(turn, plan, "changing", scope);
  await turn.mayAwaitKill();
  plan.note("P4", "an acknowledged grant stands", await isListed(turn, grant), true);
  await Promise.all([
    ...[plan, sibling, neighbour, stranger].map((it) =>
      covered.includes(it)
        ? expectCall(turn, it, "P4", "a call under a grant", "ran unasked")
        : expectCall(turn, it, "P3", "a call outside a grant's place", "asked"),
    ),
    expectCall(turn, unattended, "P8", "an unattended call beside a grant", "approval_unavailable"),
  ]);
  await call(turn, plan, "changing");

  const hasEnded = await end(turn, plan, grant);
  await turn.mayAwaitKill();
  plan.note("P3", "a grant that has ended is listed", await isListed(turn, grant), false);
  if (way.includes("revoked"))
    await expectCall(turn, covered.at(-1), "P3", "a call after a revocation", "asked");
  await revoke(turn, plan, other);
  return hasEnded !== false;
}

/** Calls a tool, and answers its approvals. Resolves with the job, and with whether it `hasAsked`. */
async function call({ world, random }, plan, tool, answer = undefined, tag = random.tag()) {
  const atRandom = (shown) => decide(world, shown, random.chance(0.2) ? "approve" : "deny");
  let [isEnded, hasAsked] = [false, false];
  async function attend() {
    for (await sleep(20); !isEnded; await sleep(50))
      for (const shown of await plan.pendingApprovals()) {
        hasAsked = true;
        await (answer ?? atRandom)(shown);
      }
  }
  const running = plan.run(tool, { tag }, { wait_ms: 0 }).finally(() => {
    isEnded = true;
  });
  const [job] = await Promise.all([running, attend()]);
  return { job, hasAsked };
}

async function expectCall(turn, plan, promise, what, expected) {
  for (; ; await sleep(50)) {
    const { job, hasAsked } = await call(turn, plan, "post");
    const found = hasAsked ? "asked" : job.attempts > 0 ? "ran unasked" : job.error.code;
    if (found !== "budget_exceeded") return plan.note(promise, what, found, expected);
  }
}

/** Resolves with the grant's id. */
async function makeGrant(turn, plan, tool, scope) {
  for (; ; await sleep(50)) {
    let grant: string | undefined;
    await call(turn, plan, tool, async (shown) => {
      turn.aim("the making of a grant", 15);
      const answer = await decide(turn.world, shown, "approve", scope);
      // A tool that has changed since it was asked about cannot be remembered.
      if (answer.error?.kind === "invalid_params") await decide(turn.world, shown, "deny");
      else grant = resultOf("approval.decide", answer)?.grant;
    });
    // If the answer was lost, only the list tells whether there is a grant.
    grant ??= (await listGrants(turn)).find((it) => it.plan === plan.id && it.name === tool)?.id;
    if (grant) return grant;
  }
}

const listGrants = ({ world }) => world.operator.list("grant.list", "grants");
const isListed = async (turn, grant) => (await listGrants(turn)).some(({ id }) => id === grant);

async function revoke(turn, _, grant) {
  const { operator, record } = turn.world;
  turn.aim("the revocation of a grant", 15);
  resultOf("grant.revoke", await operator.insist("grant.revoke", { id: grant }), "not_found");
  record.grants.revocations.push({ grant, at_ms: Date.now() });
}

async function revokeBesideCall(turn, plan, grant) {
  const late = sleep(turn.random.int(0, 5)).then(() => revoke(turn, plan, grant));
  await Promise.all([call(turn, plan, "post"), late]);
}

async function revokeUnderQueuedCall(turn, plan, grant) {
  const tag = turn.random.tag();
  await plan.order("plan.pause");
  const called = call(turn, plan, "post", undefined, tag);
  await turn.firstAnswerTo(tag);
  await revoke(turn, plan, grant);
  await turn.mayAwaitKill();
  await plan.order("plan.resume");
  const { job, hasAsked } = await called;
  if (!hasAsked && job.attempts === 0 && isCutOff(job)) return false;
  plan.note("P3", "a queued call asks after a revocation", hasAsked, true);
}

function revokeSession({ world }, { session }) {
  return world.operator.call("session.revoke", { id: session.id });
}
