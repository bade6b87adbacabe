// A span's name, kind and attributes, by OpenTelemetry's conventions for MCP and GenAI. This is all that a span
// says of a job: names, ids, codes and numbers, and nothing of an input, an output or a message.
import { type Attributes, SpanKind } from "@opentelemetry/api";
import { toUsd } from "../../runtime/base/money.ts";
import type { Origin } from "../../runtime/protocol/origin.ts";
import type { EventRow } from "../../runtime/store/audit/chain.ts";
import type { TracedJob } from "../../runtime/store/tables/traced-jobs.ts";

interface Description {
  name: string;
  kind: SpanKind;
  attributes: Attributes;
}

const OPENAI_APIS: Record<string, string> = { chat: "chat_completions", responses: "responses" };

function describeToolCall({ tool, code, origin: { mcp_request_id } }: TracedJob): Description {
  // A span's name must be one of a few, and an agent can make up any number of tools.
  const target = code === "unknown_tool" ? "" : ` ${tool}`;
  const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool };
  if (mcp_request_id === undefined)
    return { name: `execute_tool${target}`, kind: SpanKind.INTERNAL, attributes };
  return {
    name: `tools/call${target}`,
    kind: SpanKind.SERVER,
    attributes: { ...attributes, "mcp.method.name": "tools/call", "jsonrpc.request.id": mcp_request_id },
  };
}

function describeModelRequest(job: TracedJob, { api, url }: NonNullable<Origin["provider"]>): Description {
  const { model, route, stream, max_output_tokens } = JSON.parse(job.model_request ?? "{}") ?? {};
  const { tokens } = JSON.parse(job.model_reply ?? "{}") ?? {};
  const { hostname, port, protocol } = new URL(url);
  const operation = api === "gemini" ? "generate_content" : "chat";
  return {
    name: `${operation} ${model}`,
    kind: SpanKind.CLIENT,
    attributes: {
      "gen_ai.operation.name": operation,
      "gen_ai.provider.name": api === "gemini" ? "gcp.gemini" : api,
      "gen_ai.request.model": model,
      "gen_ai.request.max_tokens": max_output_tokens,
      "gen_ai.request.stream": stream || undefined,
      "gen_ai.usage.input_tokens": tokens && tokens.input + tokens.cache_read + tokens.cache_write,
      "gen_ai.usage.output_tokens": tokens?.output,
      "gen_ai.usage.cache_read.input_tokens": tokens?.cache_read,
      "gen_ai.usage.cache_write.input_tokens": tokens?.cache_write,
      "openai.api.type": OPENAI_APIS[route],
      "server.address": hostname,
      "server.port": Number(port || (protocol === "https:" ? 443 : 80)),
    },
  };
}

export function describeJob(job: TracedJob, end: EventRow): Description {
  const { provider } = job.origin;
  const { name, kind, attributes } = provider ? describeModelRequest(job, provider) : describeToolCall(job);
  const all = {
    ...attributes,
    "error.type": job.code,
    "toolward.session.id": job.session,
    "toolward.plan.id": job.plan,
    "toolward.job.id": job.id,
    "toolward.job.state": job.state,
    "toolward.job.attempts": job.attempts,
    "toolward.job.cost_usd": toUsd(job.cost),
    "toolward.approval.id": job.approval,
    "toolward.denied_by": end.guard_name,
  };
  const given = Object.entries(all).filter(([, value]) => value !== undefined && value !== null);
  return { name, kind, attributes: Object.fromEntries(given) as Attributes };
}
