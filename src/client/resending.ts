import type { MethodName } from "../../runtime/protocol/methods.ts";

/** The client gives these methods an idempotency key if they have none, which makes them safe to resend. */
const KEYED: ReadonlySet<MethodName> = new Set(["job.submit", "cost.record"]);

/** Methods that only read, or that leave the same state however often they are called. */
const REPEATABLE =
  /^status$|\.(get|list|search|wait|show|export|report|explain|replay|verify|subscribe|diff|checkpoints|close|discard|cancel|revoke)$/;

export const takesKey = (method: MethodName): boolean => KEYED.has(method);

export const isSafeToResend = (method: MethodName): boolean => KEYED.has(method) || REPEATABLE.test(method);
