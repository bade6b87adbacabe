// Counts the situations that a campaign is meant to provoke. A run in which one never occurs proves less.
import { countDone } from "../driver/files.ts";
import { isUnreadable } from "../driver/trees.ts";
import { subjectsOf } from "../subjects/all.ts";
import { indexed, ofType } from "./indexed.ts";
import { excuseFor, lostWords } from "./person.ts";

const KILLED = ["interrupted", "sandbox_crashed", "memory_limit"];

export function casesIn(record) {
  const facts = indexed(record);
  const subjects = subjectsOf(record);
  const aimed = subjects
    .flatMap(({ aims }) => aims)
    .map((aim) => [killsAt(aim), record.kills.filter(({ moment }) => moment === aim).length]);
  return Object.assign(
    commonCases(facts),
    ...subjects.map(({ cases }) => cases(facts)),
    Object.fromEntries(aimed),
  );
}

/** The name of the case that counts the kills at a subject's tender moment. */
export const killsAt = (aim) => `Kills aimed at ${aim}`;

function commonCases(record) {
  const { kills, calls, jobs, events, effects, looks, trespasses, streams, lifeOf } = record;
  const count = (items, matches) => items.filter(matches).length;
  const logged = (type) => ofType(events, type).length;
  const refusedBy = (rule) =>
    count(events, ({ guard_name, context }) => context.code === "budget_exceeded" && guard_name === rule);
  const spansLives = (own, types) =>
    new Set(own.filter(({ type }) => types.includes(type)).map(lifeOf)).size > 1;
  const hogsStoppedBy = (code) =>
    count(jobs, ({ tool, runs, error }) => tool === "hog" && runs.length > 0 && error?.code === code);
  const cutOffBy = (code) => count(jobs, ({ state, error }) => state === "unknown" && error.code === code);
  const unansweredBy = (server) =>
    count(
      jobs,
      ({ input, runs, state, error }) =>
        input.server === server && runs.length > 0 && state === "unknown" && !KILLED.includes(error.code),
    );
  const { modelledTransfers, sharedTransfers, merges, acts } = record;
  const doneBy = (way) => countDone(record, way);
  const withUnreadable = (matches) =>
    count(modelledTransfers, ({ from, to }) =>
      Object.keys({ ...from, ...to }).some(
        (path) => from[path] !== to[path] && matches(from[path], to[path]),
      ),
    );
  const actsOf = (...kinds) => count(acts, ({ kind }) => kinds.includes(kind));
  const actsWhen = (moment) => count(acts, ({ when }) => when === moment);
  const sharedApplies = sharedTransfers.filter(({ state, goal }) => goal === "applied" && state === goal);
  const replacing = (excuse) =>
    count(sharedApplies, (apply) => lostWords(apply).some((lost) => excuseFor(apply, lost) === excuse));

  return {
    "Kills of the daemon": count(kills, ({ aim }) => aim !== "host"),
    "… while it started or recovered": count(kills, ({ wasReady }) => wasReady === false),
    "… that left an apply or undo half done": count(kills, (kill) => kill.wasReady && kill.leftHalfDone),
    "… that cut off the taking back of one": count(kills, (kill) => !kill.wasReady && kill.leftHalfDone),
    "Kills of a host": count(kills, ({ aim }) => aim === "host"),
    Events: events.length,
    Jobs: jobs.length,
    "… that succeeded": logged("job.succeeded"),
    "… made by another job": count(jobs, ({ parent }) => parent),
    "… cancelled while they ran": logged("job.cancelling"),
    "… retried after a crash": count(
      ofType(events, "job.attempt_failed"),
      ({ context }) => context.code === "interrupted",
    ),
    "… `unknown` after a kill of the daemon": cutOffBy("interrupted"),
    "… `unknown` after a kill of a host": cutOffBy("sandbox_crashed"),
    "… `unknown` after a dropped connection": unansweredBy("drops"),
    "… `unknown` after a timeout": unansweredBy("hangs"),
    "… `unknown` whose effect had happened": count(
      jobs,
      ({ state, runs }) => state === "unknown" && runs.length > 0,
    ),
    "… that tried what is not granted": count(
      jobs,
      ({ tool, state }) => tool === "snoop" && state === "succeeded",
    ),
    "… stopped for spinning": hogsStoppedBy("timeout"),
    "… stopped for eating memory": hogsStoppedBy("memory_limit"),
    "Effects that the witness saw": effects.length,
    "… of `activate` hooks": count(effects, ({ hook }) => hook === "activate"),
    "Keyed calls resent after a lost answer": count(Object.values(calls), ({ wasResent }) => wasResent),
    "Unkeyed calls whose answer was lost": count(
      jobs,
      ({ call, parent }) => !parent && call?.answers.length === 0,
    ),
    "Refusals at a plan's cap": refusedBy("guardrails.tool_budget"),
    "Refusals at a session's cap": refusedBy("session.max_cost"),
    "Refusals at the daily cap": refusedBy("config.max_daily_cost"),
    "Approvals given": logged("approval.approved"),
    "Approvals denied": logged("approval.denied"),
    "Calls decided after a restart": count(jobs, (job) =>
      spansLives(job.events, ["approval.requested", "approval.approved", "approval.denied"]),
    ),
    "Calls that asked again for a changed tool": count(
      jobs,
      (job) => ofType(job.events, "approval.requested").length > 1,
    ),
    "Tries by an agent to approve": count(trespasses, ({ method }) => method === "approval.decide"),
    "Tries by an agent to reach another session": count(
      trespasses,
      ({ expected }) => expected === "not_found",
    ),
    "Rollbacks compared with the model": count(looks, ({ what }) => what === "the stage after a rollback"),
    "… that were taken back": count(looks, ({ what }) => what.endsWith("a rollback was taken back")),
    Applies: logged("plan.applied") + logged("plan.partly_applied"),
    "… of a part": doneBy("a partial apply"),
    "… that kept commits": doneBy("an apply with commits"),
    "… as a branch": doneBy("a branch apply"),
    Undos: logged("plan.undone"),
    "… that removed a branch": logged("plan.branches_removed"),
    "… of a plan's earlier apply": doneBy("an earlier apply's undo"),
    "Applies and undos that made an unreadable file": withUnreadable((was, is) => !was && isUnreadable(is)),
    "… that changed one": withUnreadable((was, is) => isUnreadable(was) && is),
    "… that removed one": withUnreadable((was, is) => isUnreadable(was) && !is),
    "Changes by the person": acts.length,
    "… edits in place": actsOf("edit in place"),
    "… appends": actsOf("append"),
    "… saves by rename": actsOf("save by rename"),
    "… new files": actsOf("create"),
    "… renames and moves": actsOf("move", "swap"),
    "… deletions": actsOf("delete", "swap"),
    "… between a read and its write": actsWhen("between a read and its write"),
    "… during a command": actsWhen("during a command"),
    "… during an apply or undo": actsWhen("during an apply or undo"),
    "… before a half-done one was taken back": actsWhen("before a half-done one is taken back"),
    "… between an apply and its undo": actsWhen("between an apply and its undo"),
    Merges: count(merges, ({ outcome }) => outcome === "done"),
    "… that left markers": count(merges, ({ result }) => result?.unresolved_count > 0),
    "Applies beside the person": sharedApplies.length,
    "… after a merge": count(sharedApplies, ({ plan }) => merges.some((it) => it.plan === plan && it.result)),
    "… over new text that the agent had read": replacing("read"),
    "… over new text that the approved diff marked": replacing("marked"),
    "Applies and undos beside the person that were not done": count(
      sharedTransfers,
      ({ state, goal }) => state !== goal,
    ),
    "Subscriptions resumed": streams.reduce((sum, { connections }) => sum + Math.max(0, connections - 1), 0),
  };
}
