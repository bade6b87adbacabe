import { EventEmitter } from "node:events";
import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { messageOf, quote } from "../../runtime/base/errors.ts";
import type { PlanView, ToolView } from "../../runtime/protocol/shapes.ts";
import { clientName } from "../../runtime/sessions/names.ts";
import { Aliases } from "./aliases.ts";
import type { SessionApi } from "./api.ts";
import { AgentJobs, type McpRequest } from "./jobs.ts";
import { definitionOf, isWrapped, outputSchemaOf } from "./listing.ts";
import { OWN_TOOLS } from "./own-tools.ts";
import { errorResult } from "./results.ts";
import { askingForImage } from "./shaping/files.ts";

export interface AgentOptions {
  /** Given where the daemon is another process. Runs a request's work, and throws if the daemon stays away. */
  whileDaemonIsThere?<Result>(work: (isAbandoned: () => boolean) => Promise<Result>): Promise<Result>;
  /** Whether this client may have left staged changes in a plan that it does not go on in. */
  has_work_elsewhere?: boolean | undefined;
  /** How long a call waits before it is answered as pending. */
  wait_ms: number;
  /** Lists only the tools of code mode. */
  code_mode: boolean;
  /** Treats any client as one whose results only a model reads. */
  text_only?: boolean | undefined;
  /** For a wrapped client, which has tools of its own: it works in this plan alone, with the gated servers' tools alone. */
  wrapped_plan?: string | undefined;
}

/** Most MCP clients give up on a call after a minute, so it is answered as pending before that. */
export const DEFAULT_WAIT_MS = 45_000;
const CODE_MODE_TOOLS = ["code.run", "tools.search"];
/** What a client needs to follow its calls. */
const WRAPPED_OWN_TOOLS = ["toolward_wait", "toolward_cancel", "toolward_result"];
/** Calls that come this close together share one check of the plan. */
const BURST_GAP_MS = 20;
const WATCH_MS = 3_600_000;

/** The session's latest plan if that is still open, and otherwise a new one. */
async function openPlanOf(api: SessionApi): Promise<PlanView> {
  const [latest] = (await api.call("plan.list", { limit: 1 })).plans;
  return latest && latest.ended_at === null ? latest : api.call("plan.create", { follows: latest?.id });
}

/** One Toolward session as MCP clients see it: its tools, current plan and jobs. It outlives connections. */
export class Agent extends EventEmitter<{ toolsChanged: [] }> {
  readonly api: SessionApi;
  readonly options: AgentOptions;
  readonly jobs: AgentJobs;
  readonly #aliases = new Aliases([...OWN_TOOLS.keys()]);
  readonly #ownTools: typeof OWN_TOOLS;
  #planId = "";
  #renewing: Promise<PlanView> | undefined;
  #tools: Promise<Map<string, ToolView>> | undefined;
  /**
   * Every tool that was ever listed. A removed tool stays, since the results of its jobs may be asked for.
   */
  readonly #seen = new Map<string, ToolView>();
  #watched: string | undefined;
  #isClosed = false;
  #isIdentified = false;
  #lastCall_ms = -Infinity;

  private constructor(api: SessionApi, options: AgentOptions) {
    super();
    this.setMaxListeners(0);
    this.api = api;
    this.options = options;
    this.#ownTools = new Map(
      [...OWN_TOOLS].filter(([name]) => !options.wrapped_plan || WRAPPED_OWN_TOOLS.includes(name)),
    );
    this.jobs = new AgentJobs(api, (tool) => this.#seen.get(tool));
  }

  static async open(api: SessionApi, options: AgentOptions): Promise<Agent> {
    const agent = new Agent(api, options);
    agent.#planId = options.wrapped_plan ?? (await openPlanOf(api)).id;
    await agent.jobs.adopt(agent.#planId);
    return agent;
  }

  get planId(): string {
    return this.#planId;
  }

  /**
   * The current plan.
   * One that has ended is replaced by a new one, unless the operator cancelled it to stop the agent.
   */
  async plan(): Promise<PlanView> {
    const id = this.#planId;
    const plan = await this.api.call("plan.get", { id });
    if (plan.ended_at === null || plan.state === "cancelled" || this.options.wrapped_plan) return plan;
    if (id !== this.#planId) return this.plan();
    this.#renewing ??= this.#renew(plan).finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing;
  }

  /** Tells the daemon which client this is, once. A name is not worth a delay or a failure of the client's request. */
  identify(name: string | undefined): void {
    const client = this.#isIdentified || this.options.wrapped_plan ? undefined : clientName(name);
    if (client === undefined) return;
    this.#isIdentified = true;
    this.api.call("session.identify", { client }).catch(() => {});
  }

  async list(): Promise<Tool[]> {
    const tools = [...(await this.#load()).values()];
    const listed = tools.filter(
      ({ name, allowed }) => allowed && (!this.options.code_mode || CODE_MODE_TOOLS.includes(name)),
    );
    return [
      ...listed.map((tool) => definitionOf(tool, this.#aliases.of(tool.name))),
      ...[...this.#ownTools].map(([name, { definition }]) => ({ name, ...definition })),
    ];
  }

  /** Calls a tool. Every failure is returned as an error result, so that the model can act on it. */
  async call(
    alias: string,
    args: Record<string, unknown>,
    request: McpRequest,
  ): Promise<{ result: CallToolResult; schema?: Tool["outputSchema"] }> {
    try {
      const tools = await this.#load();
      const own = this.#ownTools.get(alias);
      if (own) {
        this.#lastCall_ms = -Infinity;
        if (this.options.wrapped_plan) await this.#assertInPlan(String(args.id ?? args.job));
        return { result: await own.run(this, args, request) };
      }
      // An unknown name is submitted too, so that the gate records the call and suggests the nearest name.
      const name = this.#aliases.toolFor(alias) ?? alias;
      const tool = tools.get(name);
      if (!tool && this.options.wrapped_plan)
        return {
          result: errorResult(`There is no tool ${quote(alias)}. List the tools to see what there is.`),
        };
      const fields = name === "fs.read" ? askingForImage(args) : args;
      const input = tool && isWrapped(tool) ? args.input : fields;
      // A call to a plan that has ended is recorded as a refusal, so the plan is checked after a pause or an apply.
      if (performance.now() - this.#lastCall_ms > BURST_GAP_MS) await this.plan();
      this.#lastCall_ms = performance.now();
      let job = await this.jobs.submit(this.#planId, name, input, request.origin);
      // It may still have ended between the check and the call.
      if (job.error?.code === "plan_closed" && (await this.plan()).ended_at === null)
        job = await this.jobs.submit(this.#planId, name, input, request.origin);
      if (job.error?.code === "plan_closed")
        return { result: errorResult("The operator has cancelled this work. Stop, and say what was done.") };
      if (job.error?.code === "unknown_tool")
        job.error.message = job.error.message
          .replace(quote(name), () => quote(alias))
          .replace(/(?<=Did you mean ").*(?=")/, (meant) => this.#aliases.of(meant));
      return { result: await this.jobs.follow(job, request), schema: tool && outputSchemaOf(tool) };
    } catch (error) {
      return { result: errorResult(messageOf(error)) };
    }
  }

  close(): void {
    this.#isClosed = true;
  }

  /** A wrapped run's token is for one plan, and its session may have others. */
  async #assertInPlan(id: string): Promise<void> {
    const { plan } = await this.api.call("job.get", { id });
    if (plan !== this.#planId) throw new Error(`There is no job ${quote(id)}.`);
  }

  /** Opens the next plan, with the same action and guardrails as the one that ended. */
  async #renew({ id, action, guardrails }: PlanView): Promise<PlanView> {
    const plan = await this.api.call("plan.create", { guardrails, action: action ?? undefined, follows: id });
    this.#planId = plan.id;
    this.#forgetTools();
    return plan;
  }

  #load(): Promise<Map<string, ToolView>> {
    this.#tools ??= this.#fetchTools().catch((error: unknown) => {
      this.#tools = undefined;
      throw error;
    });
    return this.#tools;
  }

  async #fetchTools(): Promise<Map<string, ToolView>> {
    const { tools: all, revision } = await this.api.call("tool.list", { plan: this.#planId });
    const tools = this.options.wrapped_plan ? all.filter(({ runtime }) => runtime === "mcp") : all;
    // Aliases are assigned in sorted order, so that a clash is resolved the same way on every connection.
    for (const { name } of tools.toSorted((a, b) => (a.name < b.name ? -1 : 1))) this.#aliases.of(name);
    for (const tool of tools) this.#seen.set(tool.name, tool);
    if (this.#watched !== revision) void this.#watch(revision);
    return new Map(tools.map((tool) => [tool.name, tool]));
  }

  async #watch(revision: string): Promise<void> {
    this.#watched = revision;
    // A failed wait just ends the watch. If the daemon is gone, the next request will report that.
    const next = () => this.api.call("tool.wait", { revision, wait_ms: WATCH_MS }).catch(() => undefined);
    let latest = await next();
    while (latest?.revision === revision && !this.#isClosed) latest = await next();
    this.#watched = undefined;
    this.#tools = undefined;
    if (latest) this.#forgetTools();
  }

  #forgetTools(): void {
    this.#tools = undefined;
    if (!this.#isClosed) this.emit("toolsChanged");
  }
}
