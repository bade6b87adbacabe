import type { Command } from "commander";
import type { Client, Job } from "../../client/index.ts";
import { visibleLine } from "../../text/visible.ts";
import { ALLOW_HOST, dollars, jsonInput } from "../arguments.ts";
import { EXIT } from "../exit.ts";
import { printJson, remark } from "../output.ts";
import { asOperator, type JsonFlag, query } from "../query.ts";
import { asNamed } from "../workspace-paths.ts";

interface RunFlags extends JsonFlag {
  input?: unknown;
  name?: string;
  profile?: string;
  allowHost?: string[];
  maxCost?: number;
  workspace: string;
  wait: boolean;
}

/** Long enough to outlast a restart of the daemon. */
const RECONNECT_MS = 30_000;
const LOOK_AGAIN_MS = 1000;

export function addRunCommand(program: Command): void {
  query(program, "run <tool>", "call one tool, in a plan of its own")
    .option("--input <json>", "the input: JSON, @FILE, or - for standard input", jsonInput)
    .option("--profile <name>", "the automation profile")
    .option(...ALLOW_HOST)
    .option("--max-cost <usd>", "the most that it may spend", dollars)
    .option("--workspace <dir>", "the folder that the tool works in", ".")
    .option("--name <name>", "what to call its session")
    .option("--no-wait", "do not wait for an approval, or for a pause to end")
    .action((tool: string, flags: RunFlags) =>
      asOperator((client) => run(client, tool, flags), RECONNECT_MS),
    );
}

async function run(client: Client, tool: string, flags: RunFlags): Promise<void> {
  const { profile, maxCost: max_cost, input } = flags;
  const session = await client.call("session.create", {
    name: flags.name,
    made_by: "run",
    profile,
    allowed_hosts: flags.allowHost,
    max_cost,
    workspace: asNamed(flags.workspace),
  });
  // Revoking the session cancels the job, and closes the plan.
  const revoke = (): Promise<unknown> => client.call("session.revoke", { id: session.id });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => void revoke().catch(() => {}));

  let isLeftOpen = false;
  try {
    const plan = await client.call("plan.create", { session: session.id });
    const submitted = await client.call("job.submit", { plan: plan.id, tool, input, wait_ms: 0 });
    const job = await follow(client, session.id, submitted, flags);
    report(job, flags);
    const { blocked_hosts: blocked } = Object(job.output);
    if (Array.isArray(blocked) && blocked.length > 0)
      remark(
        visibleLine(
          `Some hosts were refused. To allow them, run it again with: --allow-host ${blocked.join(" --allow-host ")}`,
        ),
      );
    const { file_count, branches } = await client.call("plan.diff", { id: plan.id, fold: true });
    const hasChanges = file_count > 0 || branches !== undefined;
    isLeftOpen = !job.ended_at || hasChanges;
    if (hasChanges) remark(`Its changes are staged. Next: toolward plan diff|apply|discard ${plan.id}`);
    if (!isLeftOpen) await client.call("plan.close", { id: plan.id });
  } finally {
    if (!isLeftOpen) await revoke();
  }
}

/** Waits for the job to end, and tells the user whenever it needs an approval or a resume. */
async function follow(client: Client, session: string, submitted: Job, { wait }: RunFlags): Promise<Job> {
  let job = submitted;
  let said: string | undefined;
  while (!job.ended_at) {
    const waitReason = await waitReasonOf(client, session, job);
    if (waitReason && waitReason !== said) remark(waitReason);
    if (waitReason && !wait) break;
    said = waitReason;
    const { input: _, ...latest } = await client.call("job.get", { id: job.id, wait_ms: LOOK_AGAIN_MS });
    job = latest;
  }
  return job;
}

/**
 * Why the job is waiting for a person, if it is. The plan holds only this call, so any approval in it is for
 * the call or for one nested in it, unless it is for a host, which holds nothing up.
 */
async function waitReasonOf(
  client: Client,
  session: string,
  { state, plan }: Job,
): Promise<string | undefined> {
  const approval = (await client.call("approval.list", { plan })).approvals.find(
    ({ kind }) => kind !== "host",
  );
  if (approval) return `${approval.reasons.join("\n")}\nTo let it run: toolward approve ${approval.id}`;
  if (state !== "queued") return undefined;
  if ((await client.call("status")).paused)
    return "The daemon is paused, so the call is queued.\nTo let it run: toolward resume";
  return (await client.call("session.get", { id: session })).paused
    ? `Its session is paused, so the call is queued.\nTo let it run: toolward session resume ${session}`
    : undefined;
}

function report(job: Job, { json }: JsonFlag): void {
  if (json) printJson(job);
  else if (job.state === "succeeded") printJson(job.output);
  else if (job.error) remark(`${job.state} (${job.error.code}): ${job.error.message}`);
  if (job.state === "succeeded") return;
  process.exitCode = job.state === "denied" ? EXIT.denied : job.ended_at ? EXIT.failed : EXIT.pending;
}
