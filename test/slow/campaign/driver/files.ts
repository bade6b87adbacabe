// One plan's work on a workspace that nobody else touches, checked against an exact model of the files.
import { execFile } from "node:child_process";
import { isDeepStrictEqual, promisify } from "node:util";
import { PlanRequests } from "./plan-requests.ts";
import {
  asSurveyed,
  chooseEdits,
  edited,
  foldersOf,
  parseSurvey,
  readTree,
  SURVEY,
  scriptOf,
} from "./trees.ts";

const TRIES = 3;

export const fillWorkspace = (workspace, random) =>
  promisify(execFile)("sh", ["-c", scriptOf({}, chooseEdits(random, {}, 8))], { cwd: workspace });

export class FileWork {
  #world;
  #plan;
  #link;
  #requests;
  #random;
  #workspace;
  #base;
  #staged;
  /** The expected staged files before each writing job that started. */
  #before = new Map();
  #rollbacks = 0;

  constructor(world, plan, link, workspace, random) {
    this.#world = world;
    this.#plan = plan;
    this.#link = link;
    this.#requests = new PlanRequests(world, plan, link, random);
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
    const requests = this.#requests;
    let state = "open";
    for (let tries = this.#random.chance(0.9) ? TRIES : 0; tries > 0 && state === "open"; tries--) {
      const rival = this.#random.chance(0.1) ? requests.cancelIn(this.#random.int(0, 25)) : undefined;
      state = await this.#transfer("applied", this.#base, this.#staged, () =>
        Promise.all([requests.throughGate("plan.apply"), rival]).then(([outcome]) => outcome),
      );
    }
    // A plan that changed nothing has nothing to undo.
    if (state === "applied" && !isDeepStrictEqual(this.#base, this.#staged) && this.#random.chance(0.5))
      state = await this.#transfer("undone", this.#staged, this.#base, () => requests.undo());
    requests.heard(await requests.call("plan.close"));
    this.#lookAtDisk("after the plan's end", state === "applied" ? this.#staged : this.#base);
  }

  async #write() {
    const random = this.#random;
    const isPlain = random.chance(0.6);
    const edits = chooseEdits(random, this.#staged, random.int(2, 7), isPlain);
    const job = await (isPlain
      ? this.#requests.run("edit", { edits, fail: random.chance(0.1) })
      : this.#requests.run("shell", { script: scriptOf(this.#staged, edits) }));
    if (job.attempts > 0) this.#before.set(job.id, this.#staged);
    if (job.state === "succeeded") this.#staged = edited(this.#staged, edits);
    if (job.attempts > 0 && (job.state !== "succeeded" || random.chance(0.2)))
      await this.#lookAtStage(`after a write that ended ${job.state}`);
  }

  async #rollBack() {
    const job = this.#random.pick([...this.#before.keys()]);
    const { checkpoints } = await this.#requests.call("plan.checkpoints");
    const checkpoint = checkpoints.find((it) => it.job === job)?.id ?? `none for ${job}`;
    const { isDone } = await this.#requests.throughGate("plan.rollback", { checkpoint });
    const { events } = await this.#link.call("events.list", {
      plan: this.#plan.id,
      type: "plan.rolled_back",
    });
    if (isDone || events.length > this.#rollbacks) this.#staged = this.#before.get(job);
    this.#rollbacks = events.length;
    await this.#lookAtStage(isDone ? "after a rollback" : "after a rollback that was cut off or denied");
  }

  /**
   * Runs an apply or an undo. The workspace must then be `to` if the plan reached `goal`, and `from` if not.
   */
  async #transfer(goal, from, to, request) {
    const requests = this.#requests;
    const workspace = this.#workspace;
    this.#world.moments.emit("transfer", {
      workspace,
      folders: [from, to].flatMap(foldersOf),
      isHalfDone() {
        const found = readTree(workspace);
        return !isDeepStrictEqual(found, from) && !isDeepStrictEqual(found, to);
      },
    });
    if ((await request()).isDone) requests.heard({ state: goal });
    const state = requests.heard(await requests.call("plan.get"));
    this.#lookAtDisk(`of a plan that is ${state} and was to be ${goal}`, state === goal ? to : from);
    if (state === goal) this.#world.record.modelledTransfers.push({ from, to });
    return state;
  }

  async #lookAtStage(when) {
    const { output } = await this.#requests.run("survey", { script: SURVEY, linger_ms: 0 }, {});
    if (output) this.#note(`the stage ${when}`, asSurveyed(this.#staged), parseSurvey(output.stdout));
  }

  #lookAtDisk(when, expected) {
    this.#note(`the workspace ${when}`, expected, readTree(this.#workspace));
  }

  #note(what, expected, found) {
    this.#world.record.looks.push({ plan: this.#plan.id, what, expected, found });
  }
}
