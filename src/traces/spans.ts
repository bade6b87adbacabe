// A job's place in a trace. Its ids follow from the job's own, so a nested job can name its parent before that has
// ended, and a span that is sent twice is the same span.
import { ROOT_CONTEXT, type SpanContext, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { millisToHrTime, parseTraceParent, TraceState } from "@opentelemetry/core";
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { type ReadableSpan, SamplingDecision, TraceIdRatioBasedSampler } from "@opentelemetry/sdk-trace";
import { sha256 } from "../../runtime/base/ids.ts";
import type { EventRow } from "../../runtime/store/audit/chain.ts";
import type { TracedJob, TracedJobs } from "../../runtime/store/tables/traced-jobs.ts";
import { version } from "../version.ts";
import { describeJob } from "./conventions.ts";
import type { TraceSettings } from "./settings.ts";

const SCOPE = { name: "toolward", version };

/** Two daemons can make the same job id, but not the same plan id. */
const idOf = (kind: "trace" | "span", plan: string, job: string): string =>
  sha256(`${kind} ${plan} ${job}`).slice(0, kind === "trace" ? 32 : 16);

function callerOf({ origin: { traceparent, tracestate } }: TracedJob): SpanContext | undefined {
  const caller = traceparent && parseTraceParent(traceparent);
  if (!caller) return undefined;
  return { ...caller, isRemote: true, traceState: tracestate ? new TraceState(tracestate) : undefined };
}

export class SpanMaker {
  readonly #jobs: TracedJobs;
  readonly #followsCaller: boolean;
  readonly #sampler: TraceIdRatioBasedSampler;
  readonly #resource = defaultResource()
    .merge(resourceFromAttributes({ "service.name": "toolward", "service.version": version }))
    .merge(detectResources({ detectors: [envDetector] }));

  constructor(jobs: TracedJobs, { sampling }: TraceSettings) {
    this.#jobs = jobs;
    this.#followsCaller = sampling.followsCaller;
    this.#sampler = new TraceIdRatioBasedSampler(sampling.ratio);
  }

  /** The span of the job that this event ended. Undefined if its trace is not sampled, or the job has been pruned. */
  of(end: EventRow): ReadableSpan | undefined {
    const job = this.#jobs.find(end.job ?? "");
    if (!job) return undefined;
    const root = this.#rootOf(job);
    const caller = callerOf(root);
    const traceId = caller?.traceId ?? idOf("trace", root.plan, root.id);
    if (!this.#isSampled(traceId, caller)) return undefined;

    const contextOf = (id: string): SpanContext => ({
      traceId,
      spanId: idOf("span", job.plan, id),
      traceFlags: TraceFlags.SAMPLED,
      traceState: caller?.traceState,
    });
    const context = contextOf(job.id);
    // The clock may have been set back meanwhile.
    const duration_ms = Math.max(0, Number(job.ended_ms) - job.created_ms);
    return {
      ...describeJob(job, end),
      spanContext: () => context,
      parentSpanContext: job.parent ? contextOf(job.parent) : caller,
      startTime: millisToHrTime(job.created_ms),
      endTime: millisToHrTime(job.created_ms + duration_ms),
      duration: millisToHrTime(duration_ms),
      ended: true,
      // It has no message, since an error's may quote the input.
      status: { code: job.state === "succeeded" ? SpanStatusCode.UNSET : SpanStatusCode.ERROR },
      resource: this.#resource,
      instrumentationScope: SCOPE,
      links: [],
      events: [],
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    };
  }

  #rootOf(job: TracedJob): TracedJob {
    const parent = job.parent && this.#jobs.find(job.parent);
    return parent ? this.#rootOf(parent) : job;
  }

  #isSampled(traceId: string, caller: SpanContext | undefined): boolean {
    if (caller && this.#followsCaller) return (caller.traceFlags & TraceFlags.SAMPLED) !== 0;
    return this.#sampler.shouldSample(ROOT_CONTEXT, traceId).decision === SamplingDecision.RECORD_AND_SAMPLED;
  }
}
