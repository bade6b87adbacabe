// Everything that passes between the daemon, a host and a guest. It is all plain data, so that a host
// could live on another machine. What a guest says is untrusted: see guest-reports.ts.

/** A tool, as much of it as a host needs. */
export interface ToolCode {
  name: string;
  version: string;
  runtime: "isolate" | "worker";
  /** The bundle's name in stack traces. A worker also resolves its packages from here. */
  url: string;
  code: string;
  memory_mb: number;
  /** Each job gets an activation of its own. */
  fresh: boolean;
}

/** `run` numbers one attempt, so that a late word from an earlier attempt is never taken for it. */
export type GuestCommand =
  | { type: "run"; run: number; job: string; attempt: number; input: unknown }
  | { type: "abort"; run: number; reason: string }
  | { type: "reply"; call: number; value?: unknown; error?: { message: string; code?: string } }
  | { type: "deactivate" };

export type HostCommand =
  | { type: "open"; guest: number; tool: ToolCode }
  /** `batch` is a JSON array of GuestCommand. */
  | { type: "deliver"; guest: number; batch: string }
  | { type: "close"; guest: number };

/**
 * Two batches that the host answers for its guest, which cannot answer while it computes. Both restart the
 * count of the guest's busy time. For `report`, the host first posts that count as a `busy` report.
 */
export const BUSY_TIME = { reset: "reset busy time", report: "report busy time" } as const;

export type CrashCode = "memory_limit" | "sandbox_crashed" | "tool_error";

export type HostReport =
  | { type: "opened"; guest: number }
  /** `batch` should be a JSON array of GuestReport. The host passes it on unread. */
  | { type: "posted"; guest: number; batch: string }
  | { type: "crashed"; guest: number; code: CrashCode; message: string; stack?: string };

/** What both executors give the host: one activation of one tool. */
export interface Guest {
  deliver(batch: string): void;
  /** How long it has run code so far. This can be read while it runs. */
  busyMs(): number;
  close(): void;
}

export interface GuestEvents {
  /** Said before any of the tool's code runs. */
  opened(): void;
  posted(batch: string): void;
  crashed(code: CrashCode, message: string, stack?: string): void;
}

export type OpenGuest = (tool: ToolCode, events: GuestEvents) => Guest;

/** The global through which a bundle hands its exports to its executor. */
export const HOOKS_GLOBAL = "__toolwardHooks";
