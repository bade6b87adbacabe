import type { CallToolResult } from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import stringifySorted from "safe-stable-stringify";
import { sha256 } from "../../runtime/base/ids.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { Origin } from "../../runtime/protocol/origin.ts";
import type { JobView, ToolView } from "../../runtime/protocol/shapes.ts";
import type { SessionApi } from "./api.ts";
import { outputSoFar } from "./output-so-far.ts";
import { judgeResend, type ResendVerdict } from "./resend.ts";
import { pendingResult, resultOf, runningResult, textResult, withNote } from "./results.ts";
import { unrepeatedUnknownJobs } from "./unknown-calls.ts";

/**
 * How a client abandoned a request.
 * - `cancelled`: it sent a cancellation, which stops the job.
 * - `gone`: its connection was lost, which leaves the job alone.
 * - `hung_up`: it closed a stateless request, which could mean either. That stops the job, unless a person
 *   has been asked to approve it.
 */
export type AbortKind = "cancelled" | "gone" | "hung_up";

/** The MCP request that is waiting for a job. */
export interface McpRequest {
  /** When the client must have an answer. */
  deadline_ms: number;
  abortKind(): AbortKind | undefined;
  /** Whether built-in tools answer with their shaped text alone. */
  isTextOnly: boolean;
  /** For the span of its job. */
  origin: Origin;
  /** Given if the client asked for progress. */
  progress: ((report: { progress: number; total?: number; message?: string }) => Promise<void>) | undefined;
  /** Given if the client asked for logs. */
  log: ((line: string) => Promise<void>) | undefined;
}

/** How often a waiting request looks for a cancellation or for new progress. */
const POLL_MS = 100;
const PARKED_POLL_MS = 250;
/** A job ends soon after a cancel, so this is waited even where calls are answered as pending at once. */
const CANCEL_WAIT_MS = 10_000;

const OUTDATED =
  "This answers the same call that you sent earlier. It was not run again, and may not have seen your later changes. If you need a new run, send it once more when you have this result.";

const ranBefore = ({ id, ended_at }: JobView): string =>
  `This is a new run, because the files have changed. The same call that you sent earlier, ${id}, ${ended_at ? "has also run" : "runs as well"}.`;

/** A job's view, with its input filled in. */
export interface SubmittedJob extends JobView {
  /** True if a resent call was joined to this earlier job, whose result may be out of date. */
  isOutdated?: boolean;
}

const keyOf = (tool: string, input: unknown): string => sha256(`${tool}\n${stringifySorted(input)}`);

/** With `max`, a cache would take its full size at once, for as long as its session is kept. */
const REMEMBERED_JOBS = { maxSize: LIMITS.open_jobs_per_session, sizeCalculation: () => 1 };

/** Submits an agent's jobs and waits for them. Remembers each until the agent has been given its result. */
export class AgentJobs {
  readonly #api: SessionApi;
  readonly #toolOf: (name: string) => ToolView | undefined;
  /**
   * The jobs whose results the agent has not received, by a hash of tool and input. An agent that sends the
   * same call again may be asking for that result.
   */
  readonly #undelivered = new LRUCache<string, string>(REMEMBERED_JOBS);
  /** By job: the note that it repeats an earlier job. It is kept for a result that comes later, from `toolward_wait`. */
  readonly #repeatNotes = new LRUCache<string, string>(REMEMBERED_JOBS);
  readonly #waiting = new Map<string, number>();
  /** The jobs that ended `unknown` before this connection. The agent may or may not have been told. */
  #earlierUnknown = new Set<string>();

  constructor(api: SessionApi, toolOf: (name: string) => ToolView | undefined) {
    this.#api = api;
    this.#toolOf = toolOf;
  }

  /** The ids of the jobs whose results the agent has surely not received. */
  get undelivered(): string[] {
    return [...this.#undelivered.values()].filter((id) => !this.#earlierUnknown.has(id));
  }

  /**
   * Takes over the jobs that an earlier connection left open in the plan. A crash may also have kept an `unknown`
   * outcome from the agent, so a call that is sent again gets that first.
   */
  async adopt(plan: string): Promise<void> {
    const open: string[] = [];
    for (const state of ["awaiting_approval", "queued", "running"] as const) {
      const { jobs } = await this.#api.call("job.list", { plan, state, limit: LIMITS.open_jobs_per_session });
      open.push(...jobs.filter(({ parent }) => !parent).map(({ id }) => id));
    }
    this.#earlierUnknown = new Set(await unrepeatedUnknownJobs(this.#api, plan));
    for (const id of [...this.#earlierUnknown, ...open]) {
      const { tool, input } = await this.#api.call("job.get", { id });
      this.#markUndelivered(keyOf(tool, input), id);
    }
  }

  /** Submits a call or, if it repeats one whose result is undelivered, may return that job: see resend.ts. */
  async submit(plan: string, tool: string, input: unknown, origin: Origin): Promise<SubmittedJob> {
    const undelivered = this.#undelivered.size > 0 && this.#undelivered.get(keyOf(tool, input));
    const earlier = undelivered && (await this.#api.call("job.get", { id: undelivered }));
    let verdict: ResendVerdict = "new_call";
    if (earlier) {
      const unread = new Set(this.#undelivered.values());
      const isAwaited = this.#waiting.has(earlier.id);
      verdict = await judgeResend(earlier, { api: this.#api, toolOf: this.#toolOf, unread, isAwaited });
      if (verdict === "join" || verdict === "join_outdated")
        return { ...earlier, isOutdated: verdict === "join_outdated" };
      const key = keyOf(tool, input);
      if (this.#undelivered.peek(key) === earlier.id) this.#undelivered.delete(key);
    }
    const job = await this.#api.call("job.submit", { plan, tool, input, wait_ms: POLL_MS, ...origin });
    if (
      earlier &&
      verdict === "run_again" &&
      (earlier.attempts > 0 || !earlier.ended_at) &&
      job.state !== "denied"
    )
      this.#repeatNotes.set(job.id, ranBefore(earlier));
    if (job.state !== "awaiting_approval" || tool === "shell.write") return { ...job, input };
    // An identical call may have asked for approval meanwhile. Keep only one, so that a person is asked once.
    // Input for a process is the exception above, since it may well be meant twice.
    const key = keyOf(tool, input);
    const duplicate = this.#undelivered.get(key);
    if (!duplicate) this.#undelivered.set(key, job.id);
    else await this.#api.call("job.cancel", { id: job.id });
    return duplicate ? this.#api.call("job.get", { id: duplicate }) : { ...job, input };
  }

  /**
   * Waits for the job until the request's deadline. Returns its result, or a result that says it is pending.
   */
  async follow(first: SubmittedJob, request: McpRequest): Promise<CallToolResult> {
    const { id, tool } = first;
    const reporter = (request.progress ?? request.log) && this.#reporter(id, request);
    let job = first;
    this.#waiting.set(id, (this.#waiting.get(id) ?? 0) + 1);
    try {
      while (!job.ended_at && Date.now() < request.deadline_ms && !request.abortKind()) {
        await reporter?.();
        const poll_ms = job.state === "running" ? POLL_MS : PARKED_POLL_MS;
        job = await this.#api.call("job.get", { id, wait_ms: poll_ms, brief: true });
      }
    } finally {
      const others = (this.#waiting.get(id) ?? 1) - 1;
      if (others > 0) this.#waiting.set(id, others);
      else this.#waiting.delete(id);
    }

    const abortKind = request.abortKind();
    const stops = abortKind === "cancelled" || (abortKind === "hung_up" && job.approval === undefined);
    if (stops && !job.ended_at && !this.#waiting.has(id)) job = await this.#api.call("job.cancel", { id });
    // A client that disconnected will resend the call. That must not run it again, or ask a person again.
    const wasRunOrAsked = job.attempts > 0 || job.approval !== undefined;
    if (!job.ended_at || (abortKind && wasRunOrAsked && job.state !== "cancelled"))
      this.#markUndelivered(keyOf(tool, first.input), id);
    else if (this.#undelivered.size > 0 && this.#undelivered.peek(keyOf(tool, first.input)) === id)
      this.#undelivered.delete(keyOf(tool, first.input));
    if (job.ended_at) await reporter?.();
    const result = job.ended_at
      ? this.#resultOf({ ...job, input: first.input }, request)
      : await this.#pending(job);
    const note = [this.#repeatNotes.get(id), first.isOutdated && OUTDATED].filter(Boolean).join(" ");
    return note ? withNote(result, note) : result;
  }

  /** Stops a job, and says how it ended. One that had already ended gives its result. */
  async cancel(id: string, request: McpRequest): Promise<CallToolResult> {
    await this.#api.call("job.cancel", { id, wait_ms: CANCEL_WAIT_MS });
    const job = await this.#api.call("job.get", { id });
    const result = await this.follow(job, request);
    if (job.state !== "cancelled")
      return job.ended_at ? withNote(result, "It could not be cancelled in time.") : result;
    return textResult(`${job.error?.message}${await outputSoFar(this.#api, job, this.#toolOf(job.tool))}`);
  }

  async page(id: string, offset: number, request: McpRequest): Promise<CallToolResult> {
    const job = await this.#api.call("job.get", { id });
    return job.ended_at ? this.#resultOf(job, request, offset) : pendingResult(id, "has not ended");
  }

  #resultOf(job: JobView, { isTextOnly }: McpRequest, offset = 0): CallToolResult {
    return resultOf(job, { isFromMcpServer: this.#toolOf(job.tool)?.runtime === "mcp", isTextOnly }, offset);
  }

  async #pending(job: JobView): Promise<CallToolResult> {
    const { id, tool, state } = job;
    if (state === "running") return runningResult(id, await outputSoFar(this.#api, job, this.#toolOf(tool)));
    return pendingResult(
      id,
      state === "awaiting_approval"
        ? "waits for a person's approval"
        : `is still ${state}. Calls that may change files run one at a time, so an earlier one may have to end, or be cancelled, first`,
    );
  }

  /** Of two jobs for the same call, a resend joins the newer. Job ids sort by time. */
  #markUndelivered(key: string, id: string): void {
    if (id >= (this.#undelivered.peek(key) ?? id)) this.#undelivered.set(key, id);
  }

  /** Returns a function that forwards the job's new logs and progress. MCP requires progress to increase. */
  #reporter(job: string, { progress, log }: McpRequest): () => Promise<void> {
    let after = 0;
    let last = -1;
    return async () => {
      const { events, head } = await this.#api.call("events.list", {
        job,
        after,
        limit: LIMITS.list_entries,
      });
      after = events.at(-1)?.seq ?? head.seq;
      for (const { type, reason: message, context } of events) {
        const { done = last + 1, total } = context as { done?: number; total?: number };
        if (type === "job.log") await log?.(message ?? "");
        if (type !== "job.progress" || done <= last) continue;
        last = done;
        await progress?.({ progress: done, total, message });
      }
    };
  }
}
