// The messages between the daemon, a host (a child process) and a guest (an isolate or worker thread in a
// host, which runs one tool). They are plain data, so that a host could run on another machine. A guest's
// reports are untrusted, and are defined in guest-reports.ts.

/** What a host needs to run a tool. */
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

/**
 * `run` identifies one attempt, so that a late message of an earlier attempt is not mistaken for this one's.
 */
export type GuestCommand =
  | { type: "run"; run: number; job: string; attempt: number; input: unknown }
  | { type: "abort"; run: number; reason: string }
  | { type: "reply"; call: number; value?: unknown; error?: { message: string; code?: string } }
  | { type: "deactivate" };

export type HostCommand =
  | { type: "open"; guest: number; session: string; tool: ToolCode }
  /** `batch` is a JSON array of GuestCommand. */
  | { type: "deliver"; guest: number; batch: string }
  | { type: "close"; guest: number };

/**
 * Two special batches that the host handles itself, because a guest cannot answer
 * while it computes. Both restart the count of the guest's busy time. For
 * `report`, the host first sends that count as a `busy` report.
 */
export const BUSY_TIME = { reset: "reset busy time", report: "report busy time" } as const;

export type CrashCode = "memory_limit" | "sandbox_crashed" | "tool_error";

export type HostReport =
  | { type: "opened"; guest: number }
  /** `batch` should be a JSON array of GuestReport. The host passes it on unread. */
  | { type: "posted"; guest: number; batch: string }
  | { type: "crashed"; guest: number; code: CrashCode; message: string; stack?: string };

/** A host's handle on an isolate or worker thread that has one tool loaded. */
export interface Guest {
  deliver(batch: string): void;
  /** How long the guest has spent running code. It can be read while the guest is busy. */
  busyMs(): number;
  close(): void;
}

export interface GuestEvents {
  /** Called before any of the tool's code runs. */
  opened(): void;
  posted(batch: string): void;
  crashed(code: CrashCode, message: string, stack?: string): void;
}

export type OpenGuest = (tool: ToolCode, events: GuestEvents, session: string) => Guest;

/** The global in which a tool's bundle leaves its exports for the guest. */
export const HOOKS_GLOBAL = "__toolwardHooks";
