// One plan's work on its workspace, a step at a time, beside a model of what the files should then be.
import { setTimeout as sleep } from "node:timers/promises";
import { chooseManner, enter, perform } from "./calls.ts";
import { resultOf } from "./link.ts";
import { decide } from "./operator.ts";
import { chooseEdits, edited, parseSurvey, readTree, SURVEY, scriptOf } from "./trees.ts";

const TRIES = 3;

export class FileWork {
  #world;
  #plan;
  #link;
  #random;
  #workspace;
  #base;
  #staged;
  /** The stage before each writing job that started. */
  #before = new Map();
  #rollbacks = 0;

  /** `link` is never dropped, so a lost answer means a dead daemon, which has nothing still under way. */
  constructor(world, plan, link, workspace, random) {
    this.#world = world;
    this.#plan = plan;
    this.#link = link;
    this.#random = random;
    this.#workspace = workspace;
    this.#base = readTree(workspace);
    this.#staged = this.#base;
  }

  async change() {
    for (let steps = this.#random.int(1, 4); steps > 0; steps--) {
      await (this.#before.size > 0 && this.#random.chance(0.4) ? this.#rollBack() : this.#write());
      this.#lookAtDisk("before any apply", this.#base);
    }
  }

  /** Applies the plan, and perhaps undoes that, or else closes it. */
  async finish() {
    const { id } = this.#plan;
    let state = "open";
    for (let tries = this.#random.chance(0.9) ? TRIES : 0; tries > 0 && state === "open"; tries--) {
      const rival = this.#random.chance(0.1) ? this.#cancelIn(this.#random.int(0, 25)) : undefined;
      state = await this.#transfer("applied", this.#base, this.#staged, () =>
        Promise.all([this.#throughGate("plan.apply", { id }), rival]).then(([isDone]) => isDone),
      );
    }
    if (state === "applied" && this.#random.chance(0.5)) {
      state = await this.#transfer("undone", this.#staged, this.#base, async () =>
        resultOf("plan.undo", await this.#world.operator.send("plan.undo", { id }), "conflict"),
      );
    }
    this.#heard(await this.#link.call("plan.close", { id }));
    this.#lookAtDisk("after the plan's end", state === "applied" ? this.#staged : this.#base);
  }

  async #write() {
    const random = this.#random;
    const isPlain = random.chance(0.6);
    const edits = chooseEdits(random, this.#staged, random.int(2, 7), isPlain);
    const job = await (isPlain
      ? this.#run("edit", { edits, fail: random.chance(0.1) })
      : this.#run("shell", { script: scriptOf(this.#staged, edits) }));
    if (job.attempts > 0) this.#before.set(job.id, this.#staged);
    if (job.state === "succeeded") this.#staged = edited(this.#staged, edits);
    if (job.attempts > 0 && (job.state !== "succeeded" || random.chance(0.2)))
      await this.#lookAtStage(`after a write that ended ${job.state}`);
  }

  async #rollBack() {
    const { id } = this.#plan;
    const job = this.#random.pick([...this.#before.keys()]);
    const { checkpoints } = await this.#link.call("plan.checkpoints", { id });
    const checkpoint = checkpoints.find((it) => it.job === job)?.id ?? `none for ${job}`;
    const isDone = await this.#throughGate("plan.rollback", { id, checkpoint });
    const { events } = await this.#link.call("events.list", { plan: id, type: "plan.rolled_back" });
    if (isDone || events.length > this.#rollbacks) this.#staged = this.#before.get(job);
    this.#rollbacks = events.length;
    await this.#lookAtStage(isDone ? "after a rollback" : "after a rollback that was cut off or denied");
  }

  /** One try, by the agent or the operator. Resolves with whether the daemon said that it was done. */
  async #throughGate(method, params) {
    const { operator, record } = this.#world;
    const [byOperator, isApproved] = [this.#random.chance(0.25), this.#random.chance(0.9)];
    if (byOperator) record.orders.push({ plan: params.id, method });
    const answer = await (byOperator ? operator : this.#link).send(method, params);
    const plan = this.#unlessEnded(method, answer);
    if (!plan?.approval) return plan !== undefined;
    const approval = await operator.call("approval.get", { id: plan.approval });
    const decided = await decide(this.#world, approval, isApproved ? "approve" : "deny");
    return isApproved && this.#unlessEnded("approval.decide", decided) !== undefined;
  }

  /** Nobody else touches the workspace, so only the operator's cancel can be in the way. */
  #unlessEnded(method, answer) {
    return resultOf(method, answer, this.#plan.isContested && "conflict");
  }

  async #cancelIn(delay_ms) {
    this.#plan.isContested = true;
    await sleep(delay_ms);
    this.#heard(await this.#world.operator.call("plan.cancel", { id: this.#plan.id }));
  }

  /** An apply or an undo: the workspace is `to` if the plan reached `goal`, and `from` if not. */
  async #transfer(goal, from, to, request) {
    this.#world.moments.emit("transfer", { workspace: this.#workspace, from, to });
    if (await request()) this.#heard({ state: goal });
    const { state } = this.#heard(await this.#link.call("plan.get", { id: this.#plan.id }));
    this.#lookAtDisk(`of a plan that is ${state} and was to be ${goal}`, state === goal ? to : from);
    return state;
  }

  #heard(plan) {
    this.#plan.states.push(plan.state);
    return plan;
  }

  #run(tool, input, manner = chooseManner(this.#random)) {
    const call = enter(this.#world, this.#plan, this.#random, tool, input);
    return perform(this.#world, this.#link, call, { ...manner, isKeyed: true });
  }

  async #lookAtStage(when) {
    const { output } = await this.#run("survey", { script: SURVEY, linger_ms: 0 }, {});
    if (output) this.#note(`the stage ${when}`, this.#staged, parseSurvey(output.stdout));
  }

  #lookAtDisk(when, expected) {
    this.#note(`the workspace ${when}`, expected, readTree(this.#workspace));
  }

  #note(what, expected, found) {
    this.#world.record.looks.push({ plan: this.#plan.id, what, expected, found });
  }
}
