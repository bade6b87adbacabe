// Keeps the sums of the audit log current: when someone asks for them, and when the daemon is quiet.

import pLimit, { type LimitFunction } from "p-limit";
import { toUsd } from "../base/money.ts";
import { isoTime, MINUTE_MS, startOfMinute } from "../base/time.ts";
import type { ActivityView } from "../protocol/supervision.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { ActivityTotals } from "../store/tables/activity.ts";
import { refusalsSince } from "./refusals.ts";

const EVENTS_PER_COMMIT = 4000;
const QUIET_CHECK_MS = 2000;
const QUIET_EVENTS = 1000;
const MOST_STEPS = 72;
const STEP_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];

const locks = new WeakMap<Store, LimitFunction>();

/** Nothing else adds to the sums during `work`, so it may pause between its reads and they still agree. */
export function withSumsLocked<Value>(store: Store, work: () => Promise<Value>): Promise<Value> {
  const lock = locks.get(store) ?? pLimit(1);
  locks.set(store, lock);
  return lock(work);
}

export async function updateActivity(store: Store, mayGoOn = (): boolean => true): Promise<void> {
  const head = store.audit.head.seq;
  const position = (): number => store.readers.position("activity") ?? 0;
  function addSome(tx: Transaction): void {
    // Read here, since another caller may have moved it on meanwhile.
    const after = position();
    const through = Math.min(head, after + EVENTS_PER_COMMIT);
    if (through <= after) return;
    tx.activity.addEvents(after, through);
    tx.readers.move("activity", through);
  }
  while (mayGoOn() && position() < head) await withSumsLocked(store, () => store.commit(addSome));
}

/** Adds to the sums while the daemon has little to do, so that the first report after a long night is quick. */
export function updateActivityWhenQuiet(store: Store): Disposable {
  const { audit } = store;
  let seen = audit.head.seq;
  let isStopped = false;
  const isQuiet = (): boolean => !isStopped && audit.head.seq - seen < QUIET_EVENTS;
  const timer = setTimeout(async () => {
    // The store has logged a commit that failed, and the next round tries again.
    await updateActivity(store, isQuiet).catch(() => {});
    seen = audit.head.seq;
    if (!isStopped) timer.refresh();
  }, QUIET_CHECK_MS);
  return {
    [Symbol.dispose]() {
      isStopped = true;
      clearTimeout(timer);
    },
  };
}

export const totalsView = ({ jobs, failed, denied, failed_commands, micros }: ActivityTotals) => ({
  jobs,
  failed,
  denied,
  failed_commands,
  spent: toUsd(micros),
});

export const minuteOf = (time: string): number => startOfMinute(Date.parse(time));

export function totalsSince(store: Store, since_ms: number): Omit<ActivityView, "series"> {
  const types = store.activity.byType(since_ms);
  const ended = (state: string): number => types.find(({ type }) => type === `job.${state}`)?.events ?? 0;
  return {
    since: isoTime(since_ms),
    until: isoTime(Date.now()),
    jobs: {
      succeeded: ended("succeeded"),
      failed: ended("failed"),
      denied: ended("denied"),
      cancelled: ended("cancelled"),
      unknown: ended("unknown"),
    },
    failed_commands: types.reduce((sum, row) => sum + row.failed_commands, 0),
    spent: toUsd(types.reduce((sum, { micros }) => sum + micros, 0)),
    ...refusalsSince(store, since_ms, types),
  };
}

export function activitySince(store: Store, since_ms: number): ActivityView {
  const minutes = Math.max(0, Date.now() - since_ms) / MINUTE_MS;
  const fitting = STEP_MINUTES.find((step) => minutes / step < MOST_STEPS);
  const step_ms = (fitting ?? Math.ceil(minutes / MOST_STEPS)) * MINUTE_MS;
  const last = Math.floor((minutes * MINUTE_MS) / step_ms);
  const steps = new Map(store.activity.byStep(since_ms, step_ms, last).map((row) => [row.step, row]));
  const series = Array.from({ length: last + 1 }, (_, step) => ({
    at: isoTime(since_ms + step * step_ms),
    ...totalsView(steps.get(step) ?? { jobs: 0, failed: 0, denied: 0, failed_commands: 0, micros: 0 }),
  }));
  return { ...totalsSince(store, since_ms), series };
}
