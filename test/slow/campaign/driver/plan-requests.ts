// The requests that work on one plan's files. Each is added to the round's record.
import { setTimeout as sleep } from "node:timers/promises";
import { chooseManner, enter, perform } from "./calls.ts";
import { resultOf } from "./link.ts";
import { decide } from "./operator.ts";

export class PlanRequests {
  #world;
  #plan;
  #link;
  #random;
  /** Whether a `conflict` error is to be expected, after the person's changes or the operator's cancel. */
  mayConflict = false;
  /** Whether a mark may refuse an apply. The plan's own earlier apply, done or taken back, can look like the user's work. */
  mayBeMarked = false;

  /**
   * `link` is never dropped on purpose, so a lost answer means that the daemon died and the request is over.
   */
  constructor(world, plan, link, random) {
    this.#world = world;
    this.#plan = plan;
    this.#link = link;
    this.#random = random;
  }

  /** Calls a method of the plan that must succeed. */
  call(method, params = {}) {
    return this.#link.call(method, { id: this.#plan.id, ...params });
  }

  async countEvents(type) {
    return (await this.#link.call("events.list", { plan: this.#plan.id, type })).events.length;
  }

  /** How many of the plan's applies the log shows as done, and not undone. */
  async standingApplies() {
    const types = ["plan.applied", "plan.partly_applied", "plan.undone"];
    const [whole, partial, undone] = await Promise.all(types.map((type) => this.countEvents(type)));
    return whole + partial - undone;
  }

  /** Tries a merge once, and resolves with its `result` or `error`, or with neither if a kill cut it off. */
  async merge() {
    const link = this.#random.chance(0.25) ? this.#world.operator : this.#link;
    const answer = await link.send("plan.merge", { id: this.#plan.id });
    this.#resultOf("plan.merge", answer);
    return answer;
  }

  /** Runs a tool, and resolves with the ended job. `input` may bring its own `tag`. */
  run(tool, input, manner = chooseManner(this.#random)) {
    const call = enter(this.#world, this.#plan, this.#random, tool, input);
    return perform(this.#world, this.#link, call, { ...manner, isKeyed: true });
  }

  /**
   * Tries an apply or a rollback once, as the agent or the operator. Resolves with whether the daemon
   * reported it done, and with what the operator agreed to: an approval's input, or `shown` for the
   * operator's own request.
   */
  async throughGate(method, params, shown = undefined) {
    const { operator, record } = this.#world;
    const { id } = this.#plan;
    const [byOperator, isApproved] = [this.#random.chance(0.25), this.#random.chance(0.9)];
    if (byOperator) record.orders.push({ plan: id, method });
    const answer = await (byOperator ? operator : this.#link).send(method, { id, ...params });
    const plan = this.#resultOf(method, answer);
    if (plan && !plan.approval) this.heard(plan);
    if (!plan?.approval) return { isDone: plan !== undefined, approved: byOperator ? shown : undefined };
    const approval = await operator.call("approval.get", { id: plan.approval });
    const decided = await decide(this.#world, approval, isApproved ? "approve" : "deny");
    if (!isApproved) return { isDone: false };
    return { isDone: this.#resultOf("approval.decide", decided) !== undefined, approved: approval.input };
  }

  async undo() {
    const answer = await this.#world.operator.send("plan.undo", { id: this.#plan.id });
    const plan = this.#resultOf("plan.undo", answer);
    if (plan) this.heard(plan);
    return { isDone: plan !== undefined };
  }

  async cancelIn(delay_ms) {
    this.mayConflict = true;
    await sleep(delay_ms);
    this.heard(await this.#world.operator.call("plan.cancel", { id: this.#plan.id }));
  }

  /** Records the plan's state as the daemon has acknowledged it, and returns it. */
  heard({ state }) {
    this.#plan.states.push(state);
    return state;
  }

  #resultOf(method, answer) {
    const isMarked = this.mayBeMarked && answer.error?.message.startsWith("changed_by_user");
    return resultOf(method, answer, (this.mayConflict || isMarked) && "conflict");
  }
}
