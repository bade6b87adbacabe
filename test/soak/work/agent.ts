// What all agents share: a workspace, a pace, and the ways in which their work ends.
import { setTimeout as sleep } from "node:timers/promises";
import { PROFILE } from "../daemon.ts";
import { tidyProject } from "./project.ts";

const STEP_GAP_MS = 5000;

export class Agent {
  /** Aborts when the soak comes to rest. */
  resting;

  constructor({ daemon, tally, pace }, random, workspace) {
    Object.assign(this, { daemon, tally, random, workspace });
    this.gap_ms = STEP_GAP_MS / pace;
  }

  /** The time in which a model would answer. */
  think() {
    return sleep(this.random.int(0, 2 * this.gap_ms));
  }

  newSession() {
    const { daemon, workspace } = this;
    const params = { profile: PROFILE, workspace, max_cost: 1000, allowed_hosts: [daemon.server.host] };
    return daemon.call("session.create", params);
  }

  /** Does one of `steps`, which are pairs of a weight and a function, by name. */
  async doOneOf(steps, work) {
    for (const name of Object.keys(steps)) this.tally.expect(name);
    const name = this.random.weighted(Object.entries(steps).map(([key, [weight]]) => [weight, key]));
    const { daemon, random, workspace } = this;
    await this.tally.count(name, () =>
      steps[name][1]({ ...work, daemon, random, workspace, server: daemon.server }),
    );
  }

  async doSeveralOf(steps, work) {
    for (let left = this.random.int(3, 25); left > 0 && !this.resting.aborted; left--) {
      await this.think();
      await this.doOneOf(steps, work);
    }
  }
}

async function apply({ daemon, workspace, plan: id }, params = {}, undoes = false) {
  await daemon.call("plan.diff", { id, fold: true });
  await daemon.call("plan.apply", { id, ...params });
  if (undoes && (await daemon.call("plan.applies", { id })).count > 0) await daemon.call("plan.undo", { id });
  await tidyProject(daemon, workspace);
}

const applyAsBranch = (work) =>
  apply(work, { branch: `toolward/all-${work.plan}` }).catch((error) => {
    if (!error.message.includes("has nothing to put on the branch")) throw error;
  });

/** What the operator does with a plan whose agent has left. */
export const PLAN_ENDS = {
  Applies: [4, (work) => apply(work)],
  "Applies that are undone": [2, (work) => apply(work, {}, true)],
  "Applies as a branch": [1, applyAsBranch],
  Discards: [2, ({ daemon, plan }) => daemon.call("plan.discard", { id: plan })],
  "Plans that are abandoned": [2, () => {}],
};
