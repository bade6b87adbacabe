import type { Executor } from "../../sandbox/contract/executor.ts";
import type { AttemptServices, Outcome } from "../../sandbox/contract/outcome.ts";
import type { Permit } from "../../sandbox/contract/permit.ts";
import { RequestError } from "../base/errors.ts";
import type { RequestTerms } from "../gate/judge.ts";
import type { Origin } from "../protocol/origin.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { isRequestTool } from "../tools/request-tool.ts";
import type { JobControl } from "./job-control.ts";

export interface RequestCall<Services> extends RequestTerms {
  tool: string;
  input: unknown;
  origin?: Origin | undefined;
  /** Aborts when the request has gone, which cancels the job. A reason that is a string is the job's. */
  signal: AbortSignal;
  /** Does the admitted call's work. When the permit is revoked, it must stop and resolve with that failure. */
  serve(permit: Permit, services: Services): Promise<Outcome>;
}

const CALLER_GONE = "The request that made this call has gone.";

/**
 * The executor of calls that live only as long as the request that made them: a request to a model, the start of a
 * wrapped agent, and each use of that agent's own tools.
 */
export class RequestCalls<Services extends AttemptServices> implements Executor<Services> {
  readonly #store: Store;
  readonly #tools: ToolRegistry;
  readonly #runtime: () => JobControl;
  /** By job. */
  readonly #open = new Map<string, RequestCall<Services>>();

  constructor(store: Store, tools: ToolRegistry, runtime: () => JobControl) {
    this.#store = store;
    this.#tools = tools;
    this.#runtime = runtime;
  }

  /** Takes the call to the gate, and resolves when its job has ended. It waits in the queue or for approval if need be. */
  async submit(plan: Plan, call: RequestCall<Services>): Promise<Job> {
    const { tool, input, origin, signal } = call;
    const [store, runtime] = [this.#store, this.#runtime()];
    const found = this.#tools.find(tool);
    if (found && !isRequestTool(found))
      throw new RequestError("conflict", `The name ${tool} is taken by ${found.folder}. Rename that tool.`);
    const id = store.jobs.newId();
    const cancel = (tx: Transaction): void => {
      const job = tx.jobs.open.get(id);
      if (job) runtime.cancel(tx, job, typeof signal.reason === "string" ? signal.reason : CALLER_GONE);
    };
    const onAbort = (): void => void store.commitEventually(cancel).catch(() => {});
    this.#open.set(id, call);
    try {
      await runtime.execute(plan, { id, tool, input, origin });
      if (signal.aborted) onAbort();
      else signal.addEventListener("abort", onAbort);
      return await runtime.wait(store.jobs.find(id) as Job, { until: "ended" });
    } finally {
      signal.removeEventListener("abort", onAbort);
      this.#open.delete(id);
    }
  }

  /** Undefined for a job that no open request has made. */
  callOf(job: string): RequestTerms | undefined {
    return this.#open.get(job);
  }

  async run(permit: Permit, services: Services): Promise<Outcome> {
    const call = this.#open.get(permit.redeem().job);
    const failure = permit.revoked ?? { code: "cancelled", message: CALLER_GONE };
    return call && !permit.revoked ? call.serve(permit, services) : { failure, usd: 0 };
  }

  /** At start: the requests of calls that waited have gone with the last daemon. */
  recover(tx: Transaction): void {
    const isWaiting = ({ state, tool }: Job): boolean =>
      state !== "running" && isRequestTool(this.#tools.find(tool));
    for (const job of tx.jobs.open.where(isWaiting)) this.#runtime().cancel(tx, job, CALLER_GONE);
  }

  async release(): Promise<void> {}

  async close(): Promise<void> {}
}
