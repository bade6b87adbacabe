import type { MethodName } from "../../runtime/protocol/methods.ts";

/** These are given an idempotency key if they have none, which makes them safe to send twice. */
const KEYED: ReadonlySet<MethodName> = new Set(["job.submit", "cost.record"]);

/** Reads, and changes that end in the same state however often they are made. */
const REPEATABLE =
  /^status$|\.(get|list|search|wait|show|export|report|explain|replay|verify|subscribe|diff|checkpoints|close|discard|cancel|revoke)$/;

export const takesKey = (method: MethodName): boolean => KEYED.has(method);

export const isSafeToResend = (method: MethodName): boolean => KEYED.has(method) || REPEATABLE.test(method);
