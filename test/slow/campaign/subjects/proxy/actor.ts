// Has commands try a host before it is allowed, while it is, and after it has been taken away.
import { setTimeout as sleep } from "node:timers/promises";
import { resultOf } from "../../driver/link.ts";
import { decide } from "../../driver/operator.ts";
import { comesTrue, isCutOff, STEADY, takeTurns } from "../turn.ts";
import { startTarget } from "./target.ts";

/** How the operator answers the refusal. */
const WAYS = {
  "then added to the session": { isAdded: true },
  "then approved": {},
  "then remembered for the plan": { remember: "plan" },
  "then remembered for the project": { remember: "project" },
  "then denied": { isDenied: true },
  "under an unattended profile": { isUnattended: true },
};
export const WAY_NAMES = Object.keys(WAYS);
export const AIMS = [
  "a connection through the proxy",
  "the refusal of a host",
  "a decision on a host",
  "the removal of a host",
];

/** curl's flags for a plain request to the proxy, for a tunnel, and for the port on the jail's own loopback. */
const ROUTES = ["--noproxy ''", "--noproxy '' --proxytunnel", ""];

export const act = (world, random, isOver) => takeTurns(world, random, isOver, WAY_NAMES, play);

async function play(turn, way) {
  const { isAdded, isDenied, isUnattended, remember } = WAYS[way];
  using target = await startTarget(turn.world);
  const workspace = turn.newWorkspace();
  const plan = await turn.openPlan(
    await turn.openSession(isUnattended ? "unattended" : "attended", workspace),
  );
  const expectTry = async (from, promise, what, isReached) =>
    from.note(promise, what, await tryRoutes(turn, from, target), Array(ROUTES.length).fill(isReached));

  turn.aim("the refusal of a host", 300);
  await expectTry(plan, "P5", "a host that nobody has allowed is reached", false);
  await turn.mayAwaitKill();
  const asked = await plan.pendingApprovals();
  const questions = asked.map(({ tool }) => tool);
  plan.note("P4", "a refusal has a record", (await plan.countEvents("host.refused")) > 0, true);
  if (isUnattended) return plan.note("P8", "what an unattended refusal asks", questions, []);
  plan.note("P4", "what a refusal asks", questions, [`host:${target.host}`]);
  if (asked.length === 0) return false;

  if (isDenied) {
    await settle(turn, asked[0], "deny");
    await turn.mayAwaitKill();
    await expectTry(plan, "P5", "a denied host is reached", false);
    return plan.note(
      "P4",
      "a denied host is asked about again",
      (await plan.pendingApprovals()).length > 0,
      false,
    );
  }

  const isSibling = remember !== "project" && turn.random.chance(0.5);
  const other = await turn.openPlan(isSibling ? plan.session : await turn.openSession("attended", workspace));
  const isOtherCovered = remember === "project" || (isSibling && remember !== "plan");
  const setHosts = (allowed_hosts) => plan.order("session.update", { id: plan.session.id, allowed_hosts });
  const forbid = target.allow(isOtherCovered ? [plan, other] : [plan]);
  await (isAdded ? setHosts([target.host]) : settle(turn, asked[0], "approve", remember));
  await turn.mayAwaitKill();
  await expectTry(plan, "P4", "an allowed host is reached", true);
  await expectTry(other, "P3", "another plan reaches the host", isOtherCovered);

  const wasHeld = await whileHolding(turn, plan, target, async () => {
    turn.aim("the removal of a host", 15);
    await (remember ? revokeGrantOf(turn, asked[0]) : setHosts([]));
    forbid();
  });
  await turn.mayAwaitKill();
  await expectTry(plan, "P5", "a host that was taken away is reached", false);
  return wasHeld;
}

const curl = (route, { host }, path, tag) => `curl -sf ${route} 'http://${host}/${path}?call=${tag}'`;

/** Resolves with whether each route led to the target. */
async function tryRoutes({ random }, plan, target) {
  for (; ; await sleep(50)) {
    const tag = random.tag();
    const script = ROUTES.map((route) => `${curl(route, target, "answer", tag)}; echo $?`).join("; ");
    const job = await plan.run("shell", { tag, script, linger_ms: 0 }, STEADY);
    if (!isCutOff(job))
      return (
        job.output?.stdout
          .trim()
          .split("\n")
          .map((code) => code === "0") ?? job.error
      );
  }
}

/** Runs `remove` while a command has a connection open. Resolves with false if a kill came before that. */
async function whileHolding({ random }, plan, target, remove) {
  const tag = random.tag();
  let isEnded = false;
  const script = curl(random.pick(ROUTES), target, "hold", tag);
  const holding = plan.run("shell", { tag, script, linger_ms: 0 }, STEADY).finally(() => {
    isEnded = true;
  });
  await comesTrue(() => isEnded || target.held.length > 0);
  const wasHeld = target.held.some(({ closed }) => !closed);
  await remove();
  const areClosed = await comesTrue(() => target.held.every(({ closed }) => closed));
  if (wasHeld) plan.note("P5", "a connection outlasts its host's removal", !areClosed, false);
  await holding;
  return wasHeld;
}

/** Decides until the approval is no longer pending. */
async function settle(turn, shown, decision, remember = undefined) {
  turn.aim("a decision on a host", 15);
  while ((await decide(turn.world, shown, decision, remember)).lost);
}

async function revokeGrantOf({ world: { operator } }, approval) {
  for (const { id, ...grant } of await operator.list("grant.list", "grants"))
    if (grant.approval === approval.id)
      resultOf("grant.revoke", await operator.insist("grant.revoke", { id }), "not_found");
}
