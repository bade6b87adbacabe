// The operator follows the log for the whole soak, decides approvals, and now and then opens the page.
import { equal } from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

const PAGE_GAP_MS = 5000;
const LOOKED_AT_PLANS = 3;

/** An approval may end, and a plan be locked or closed, between a look and a click. */
const unlessOutdated = (error) => {
  if (error.kind !== "conflict") throw error;
};

export class Operator {
  constructor({ daemon, tally, pace }, random) {
    Object.assign(this, { daemon, tally, pace, random });
  }

  follow() {
    return this.daemon.operator.subscribe({}, ({ type, context }) => {
      this.tally.noteEvent(type);
      if (type === "approval.requested") this.tally.count("Approvals", () => this.#decide(context.approval));
    });
  }

  /** No host is ever approved. Some calls are left to expire. */
  async #decide(id) {
    const { daemon, random } = this;
    const { kind } = await daemon.call("approval.get", { id });
    if (kind !== "apply" && random.chance(0.05)) return;
    const decision = kind === "host" || random.chance(0.2) ? "deny" : "approve";
    await daemon.call("approval.decide", { id, decision }).catch(unlessOutdated);
  }

  async watch(resting) {
    while (!resting.aborted) {
      await this.tally.count("Visits to the page", () => this.#visitPage());
      await sleep(PAGE_GAP_MS / this.pace);
    }
  }

  async #visitPage() {
    const { daemon, random } = this;
    for (const path of ["/", "/metrics"]) {
      const reply = await fetch(daemon.url + path, {
        headers: { authorization: `Bearer ${daemon.operatorToken}` },
      });
      equal(reply.status, 200, await reply.text());
    }
    using page = await daemon.connect(daemon.operatorToken);
    const read = (method, params) => page.call(method, params).catch(unlessOutdated);
    await page.subscribe({ after: (await read("status")).audit.seq }, () => {});
    const since = new Date(Date.now() - 3_600_000).toISOString();
    await read(random.chance(0.2) ? "activity.report" : "activity.get", { since });
    for (const list of ["session.list", "approval.list", "running_job.list", "cost.report"])
      await read(list, { limit: 20 });
    await read("audit.search", { text: "shell", limit: 20 });
    const { plans } = await read("plan.summaries", { limit: 20 });
    for (const { id } of random.shuffled(plans).slice(0, LOOKED_AT_PLANS)) {
      await read("plan.story", { id });
      await read("plan.diff", { id, fold: true });
      await read("plan.ports", { id });
      for (const { process } of (await read("process.list", { plan: id })).processes)
        await read("process.output", { id: process });
    }
    const [run] = (await read("wrap.list", { limit: 1 })).runs;
    if (run) await read("wrap.screen", { plan: run.plan });
  }

  /** What a user does in the morning: ends the abandoned plans, and judges the unknown jobs, so that all can be pruned. */
  async tidyUp() {
    const { daemon } = this;
    for (const { id } of (await daemon.call("plan.list", { state: "open", limit: 10_000 })).plans)
      await daemon.call("plan.discard", { id });
    for (const { id } of (await daemon.call("unknown_job.list", { limit: 10_000 })).jobs)
      await daemon.call("unknown_job.resolve", { id, verdict: "no_effect" });
  }
}
