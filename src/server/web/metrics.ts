// Renders the results of `status` and `cost.report` in Prometheus's text format.
import type { ModelSpend } from "../../../runtime/protocol/costs.ts";
import type { StatusView } from "../../../runtime/protocol/shapes.ts";

type Samples = number | [labels: string, value: number][];

function family(name: string, help: string, samples: Samples): string[] {
  const full = `toolward_${name}`;
  const lines =
    typeof samples === "number"
      ? [`${full} ${samples}`]
      : samples.map(([labels, value]) => `${full}{${labels}} ${value}`);
  return [
    `# HELP ${full} ${help}`,
    `# TYPE ${full} ${name.endsWith("_total") ? "counter" : "gauge"}`,
    ...lines,
  ];
}

const byState = (counts: Record<string, number>): Samples =>
  Object.entries(counts).map(([state, count]) => [`state="${state}"`, count]);

/** A model's name comes from an agent or a provider, so it is escaped. */
const modelLabel = (name: string): string =>
  `model="${name.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

function modelFamilies(models: ModelSpend[]): string[] {
  const each = (field: "requests" | "unmetered" | "spent"): Samples =>
    models.map((it) => [modelLabel(it.model), it[field]]);
  const tokens = models.flatMap(({ model, tokens }) =>
    Object.entries(tokens).map(([kind, count]): [string, number] => [
      `${modelLabel(model)},kind="${kind}"`,
      count,
    ]),
  );
  return [
    ...family("model_requests_total", "Requests that a model has answered.", each("requests")),
    ...family("model_unmetered_requests_total", "Those that were charged their hold.", each("unmetered")),
    ...family("model_tokens_total", "Tokens, as the provider has counted them.", tokens),
    ...family("model_spent_usd_total", "Spent on a model.", each("spent")),
  ];
}

export function metricsOf({ spend, hosts, sessions, ...status }: StatusView, models: ModelSpend[]): string {
  const { queued, awaiting_approval, running, ...ended } = status.jobs;
  const hostBytes = hosts.reduce((sum, { rss_mb }) => sum + rss_mb * 2 ** 20, 0);
  const cap = spend.max_daily_cost;
  const lines = [
    family("build_info", "The version.", [[`version="${status.version}"`, 1]]),
    family("uptime_seconds", "Time since the daemon started.", status.uptime_s),
    family("paused", "1 while everything is paused.", Number(status.paused)),
    family("sessions_active", "Sessions that are not revoked.", sessions.active),
    family("sessions_stopped", "Sessions whose breaker is open.", sessions.breaker_open),
    family("plans_open", "Plans that have not ended.", status.plans.open),
    family("jobs_open", "Jobs that have not ended.", byState({ queued, awaiting_approval, running })),
    family("jobs_ended_total", "Jobs that have ended.", byState(ended)),
    family("approvals_pending", "Approvals that wait for a decision.", status.approvals.pending),
    family("spent_usd_total", "All that was spent.", spend.total),
    family("spent_today_usd", "Spent since local midnight.", spend.today),
    family("held_usd", "Held for open jobs.", spend.held),
    cap === null ? [] : family("daily_cap_usd", "The config's max_daily_cost.", cap),
    modelFamilies(models),
    family("tools", "Tools that were found.", byState(status.tools)),
    family("hosts", "Host processes.", hosts.length),
    family("hosts_resident_bytes", "Memory of all hosts.", hostBytes),
    family("daemon_resident_bytes", "Memory of the daemon.", process.memoryUsage.rss()),
    family("audit_events_total", "Events in the audit log.", status.audit.seq),
  ];
  return `${lines.flat().join("\n")}\n`;
}
