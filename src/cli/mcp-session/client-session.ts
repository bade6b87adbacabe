// Chooses the session of a `toolward mcp`: the one that its client has left in this workspace, or else a new one.

import { realpathSync } from "node:fs";
import { clientName } from "../../../runtime/sessions/names.ts";
import type { Client, Params, Plan, Session } from "../../client/index.ts";
import { isRunning } from "../../home.ts";
import { remark } from "../output.ts";
import { asOperator } from "../query.ts";
import { assertNotLockedOut, sessionOf } from "./lockout.ts";
import { hasWork, livePlansOf, putAway } from "./open-work.ts";
import { type SessionRecord, SessionRecords } from "./records.ts";

export interface SessionWish {
  params: Params<"session.create"> & { workspace: string };
  /** Asks for a new plan and a new budget, whatever was left. */
  isFresh: boolean;
}

export interface ClientSession {
  token: string;
  /** Whether other plans, which this client may have left, have staged changes. */
  hasWorkElsewhere: boolean;
  /** Keeps the session if it has work, is paused or if a new one would have looser limits, and otherwise revokes it. */
  leave(): Promise<void>;
}

interface Left {
  record: SessionRecord;
  session: Session;
}

/** Stands for a missing `--name` in the records. */
const UNNAMED = "toolward mcp";

export async function openClientSession(
  wish: SessionWish,
  client: string | undefined,
): Promise<ClientSession> {
  const records = new SessionRecords(realPathOf(wish.params.workspace));
  const inTurn = <Result>(work: (operator: Client) => Promise<Result>) =>
    records.inTurn(() => asOperator(work));
  return inTurn(async (operator) => {
    const left = await leftSessions(operator, records);
    const record = await choose(operator, records, left, wish, client);
    records.keepOnly(record);
    const own = await livePlansOf(operator, record.session);
    const others = left.filter(
      (other) => other.session.id !== record.session && givenNameIn(other.record) === givenNameIn(record),
    );
    const plans = await Promise.all(others.map(({ session }) => livePlansOf(operator, session.id)));
    const staged = [...own.slice(1), ...plans.flat()].filter(({ changed_files }) => changed_files > 0);
    remarkOn(staged);
    return {
      token: record.token,
      hasWorkElsewhere: staged.length > 0,
      leave: () => inTurn((operator) => leave(operator, records, record.session, wish)),
    };
  });
}

const givenNameIn = ({ settings }: SessionRecord): string => JSON.parse(settings)[1];

/** A folder that is not there has no records, and the daemon says what is wrong with it. */
function realPathOf(workspace: string): string {
  try {
    return realpathSync(workspace);
  } catch {
    return "";
  }
}

/** The sessions that no command is serving. The record of a revoked one is removed, unless it locks its client out. */
async function leftSessions(operator: Client, records: SessionRecords): Promise<Left[]> {
  const left: Left[] = [];
  for (const record of records.takeUnused()) {
    const session = await sessionOf(operator, record);
    if (session?.state === "active") left.push({ record, session });
    else if (!session?.locked_out) records.remove(record.session);
  }
  return left;
}

async function choose(
  operator: Client,
  records: SessionRecords,
  left: Left[],
  { params, isFresh }: SessionWish,
  client: string | undefined,
): Promise<SessionRecord> {
  const { name = UNNAMED, profile, allowed_hosts = [], max_cost = null } = params;
  const settings = JSON.stringify([client, name, profile, allowed_hosts.toSorted()]);
  const alike = left.filter(({ record }) => record.settings === settings);
  const candidates = candidatesAmong(alike);
  const [only] = candidates;
  const goesOn = only && candidates.length === 1 && !isFresh;
  // A second client of the same kind, which still has a session of its own, is not the one that was revoked.
  if (!goesOn || only.record.client_pid !== process.ppid)
    await assertNotLockedOut(operator, records, settings);
  if (goesOn) {
    const { record, session } = only;
    await readyPlan(operator, session.id);
    if (record.max_cost !== max_cost) await operator.call("session.update", { id: session.id, max_cost });
    remark(`toolward: going on in the session ${session.id}. For a new plan and budget, add --fresh.`);
    return { ...record, max_cost, client_pid: process.ppid };
  }

  // Any of them may be this client's, so the new session gets no more than any has left.
  const capped = alike.filter(({ record }) => !isFresh && record.max_cost === max_cost);
  const cap =
    max_cost === null ? null : Math.min(max_cost, ...capped.map(({ session }) => budgetLeft(session)));
  const { id, token } = await operator.call("session.create", {
    ...params,
    client: clientName(client),
    made_by: "mcp",
    max_cost: cap,
  });
  // The client's last command may not have ended yet, so records that are in use count too.
  const own = records.all().filter((it) => it.settings === settings && it.client_pid === process.ppid);
  const earlier = [...candidates.map(({ record }) => record), ...own];
  const sessions = await Promise.all(earlier.map((record) => sessionOf(operator, record)));
  if (sessions.some((session) => session?.paused)) await operator.call("session.pause", { id });
  if (isFresh) for (const { session } of candidates) await revokeIfIdle(operator, session.id);
  const replaces = candidates.map(({ session }) => session.id);
  return { session: id, token, settings, max_cost, client_pid: process.ppid, replaces };
}

/** The sessions that may be this client's. One whose client still runs is that client's alone. */
function candidatesAmong(alike: Left[]): Left[] {
  const replaced = new Set(alike.flatMap(({ record }) => record.replaces));
  const current = alike.filter(({ session }) => !replaced.has(session.id));
  const own = current.filter(({ record }) => record.client_pid === process.ppid);
  return own.length > 0 ? own : current.filter(({ record }) => !isRunning(record.client_pid));
}

const budgetLeft = ({ max_cost, spent, held }: Session): number =>
  max_cost === null ? Infinity : Math.max(0, Number((max_cost - spent - held).toFixed(6)));

/** A plan keeps the profile that it began with, so after a change of the profile the client gets a new plan. */
async function readyPlan(operator: Client, session: string): Promise<void> {
  const [latest] = await livePlansOf(operator, session);
  if (latest) {
    if (
      latest.state === "paused" ||
      !(await operator.call("plan.compare_profile", { id: latest.id })).changed
    )
      return;
    if (!(await hasWork(operator, latest))) await operator.call("plan.close", { id: latest.id });
  }
  await operator.call("plan.create", { session, guardrails: latest?.guardrails });
}

async function leave(
  operator: Client,
  records: SessionRecords,
  id: string,
  { params }: SessionWish,
): Promise<void> {
  using _ = records;
  for (const plan of await livePlansOf(operator, id)) {
    if (await hasWork(operator, plan)) remarkOn([plan]);
    else await putAway(operator, plan);
  }
  const { spent, breaker_open, paused, locked_out, max_cost, allowed_hosts } = await operator.call(
    "session.get",
    { id },
  );
  if (paused || locked_out) return;
  const wasTightened =
    (max_cost ?? Infinity) < (params.max_cost ?? Infinity) ||
    params.allowed_hosts?.some((host) => !allowed_hosts.includes(host));
  if (spent > 0 || breaker_open || wasTightened || (await livePlansOf(operator, id)).length > 0) return;
  // The operator may have revoked it just now.
  if (!(await operator.call("session.revoke", { id, readmit: true })).locked_out) records.remove(id);
}

/** Revokes a session that was kept only for its budget. */
async function revokeIfIdle(operator: Client, id: string): Promise<void> {
  for (const plan of await livePlansOf(operator, id)) if (await hasWork(operator, plan)) return;
  await operator.call("session.revoke", { id, readmit: true });
}

function remarkOn(plans: Plan[]): void {
  for (const { id } of plans) remark(`toolward: the plan ${id} stays open. See: toolward plan diff ${id}`);
}
