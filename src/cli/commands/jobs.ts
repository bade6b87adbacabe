import type { Command } from "commander";
import type { Job, Params } from "../../client/index.ts";
import { paged } from "../arguments.ts";
import { block, type Cells, details, money, moreHint, table, when } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

const COLUMNS: Cells<Job> = {
  id: (it) => it.id,
  plan: (it) => it.plan,
  tool: (it) => it.tool,
  state: (it) => it.state,
  attempts: (it) => it.attempts,
  cost: (it) => money(it.cost),
  created: (it) => when(it.created_at),
  error: (it) => it.error?.code,
};

function renderJob(job: Job): string {
  const summary = details({
    id: job.id,
    plan: job.plan,
    tool: job.tool,
    step: job.step,
    state: job.state,
    error: job.error && `${job.error.code}: ${job.error.message}`,
    approval: job.approval,
    attempts: job.attempts,
    cost: money(job.cost),
    created: when(job.created_at),
    ended: job.ended_at && when(job.ended_at),
  });
  const blocks = {
    stack: job.error?.stack,
    input: JSON.stringify(job.input, null, 2),
    output: JSON.stringify(job.output, null, 2),
  };
  return [
    summary,
    ...Object.entries(blocks).flatMap(([name, text]) => (text ? [block(`${name}:`, text)] : [])),
  ].join("\n\n");
}

type Verdict = Params<"unknown_job.resolve">["verdict"];

export function addJobCommands(program: Command): void {
  const group = program.command("job").description("one call of a tool");

  paged(query(group, "list", "list jobs, newest first"))
    .option("--session <id>", "only this session's")
    .option("--plan <id>", "only this plan's")
    .option("--state <state>", "only those in this state")
    .action(({ json, ...params }: JsonFlag & Params<"job.list">) =>
      ask(
        "job.list",
        params,
        { json },
        ({ jobs, next_cursor }) => table(jobs, COLUMNS, "No jobs.") + moreHint(next_cursor),
      ),
    );
  query(group, "show <id>", "show a job with its input and output").action((id: string, flags: JsonFlag) =>
    ask("job.get", { id }, flags, renderJob),
  );
  query(group, "cancel <id>", "stop a job").action((id: string, flags: JsonFlag) =>
    ask("job.cancel", { id }, flags, renderJob),
  );
  query(group, "resolve <id> <verdict>", "record whether an unknown job took_effect or had no_effect")
    .option("--reason <text>", "what you found")
    .action((id: string, verdict: Verdict, { reason, json }: JsonFlag & { reason?: string }) =>
      ask("unknown_job.resolve", { id, verdict, reason }, { json }, () => `Recorded for ${id}: ${verdict}.`),
    );
}
