import { setTimeout as sleep } from "node:timers/promises";
import { resultOf } from "./link.ts";

/** Adds a decision to the round's record, and then sends it once. */
export async function decide({ operator, record }, shown, decision, remember = undefined) {
  const entry = { shown, decision, remember };
  record.decisions.push(entry);
  const answer = await operator.send("approval.decide", { id: shown.id, decision, remember });
  entry.isAcknowledged = answer.result !== undefined;
  return answer;
}

/** Decides pending approvals: some late, so that a kill comes first, and some twice at once. */
export async function attend(world, random, isOver) {
  while (!isOver()) {
    const { approvals } = await world.operator.call("approval.list");
    const isLeftToIt = ({ session }) => world.record.sessions[session]?.hasOwnOperator;
    const due = approvals.filter((it) => it.kind === "call" && !isLeftToIt(it) && random.chance(0.25));
    const answers = due.flatMap((approval) =>
      Array.from({ length: random.pick([1, 1, 1, 2]) }, () =>
        decide(world, approval, random.chance(0.75) ? "approve" : "deny"),
      ),
    );
    for (const answer of await Promise.all(answers)) resultOf("approval.decide", answer, "conflict");
    await sleep(random.int(10, 60));
  }
}
