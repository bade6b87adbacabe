import type { Command } from "commander";
import type { Params, Plan } from "../../client/index.ts";
import { paged, portNumber, wholeNumber } from "../arguments.ts";
import { withDocument } from "../from-file.ts";
import { type Cells, details, money, moreHint, printJson, remark, table, when } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";
import { sessionNames } from "../session-names.ts";
import { addApplyCommands } from "./applies.ts";
import { addDiffCommand } from "./diffs.ts";
import { addRevisionCommands } from "./revisions.ts";
import { addStoryCommands } from "./story.ts";

const COLUMNS: Cells<Plan> = {
  id: (it) => it.id,
  session: (it) => it.session,
  state: (it) => it.state,
  phase: (it) => it.phase,
  profile: (it) => it.profile.name,
  steps: (it) => it.steps,
  files: (it) => it.changed_files,
  spent: (it) => money(it.spent),
  created: (it) => when(it.created_at),
};

function renderPlan({ guardrails, profile, ...plan }: Plan): string {
  const outOf = (limit: string | number | null): string => (limit === null ? "" : ` of ${limit}`);
  return details({
    id: plan.id,
    session: plan.session,
    state: plan.state,
    phase: plan.phase,
    profile: `${profile.name} (source: ${profile.source})`,
    action: plan.action ?? undefined,
    workspace: plan.workspace,
    steps: plan.steps + outOf(guardrails.max_steps),
    spent: money(plan.spent) + outOf(guardrails.tool_budget === null ? null : money(guardrails.tool_budget)),
    held: money(plan.held),
    "changed files": plan.changed_files,
    confirms: guardrails.required_confirmations.join(", ") || undefined,
    "time limit": guardrails.max_wall_clock_s === null ? undefined : `${guardrails.max_wall_clock_s} s`,
    created: when(plan.created_at),
  });
}

export function addPlanCommands(program: Command): void {
  const group = program.command("plan").description("one task of a session");

  paged(query(group, "list", "list plans, newest first"))
    .option("--session <id>", "only this session's")
    .option("--state <state>", "only those in this state")
    .action(({ json, ...params }: JsonFlag & Params<"plan.list">) =>
      asOperator(async (client) => {
        const page = await client.call("plan.list", params);
        const names = await sessionNames(client, json ? [] : page.plans.map(({ session }) => session));
        const columns: Cells<Plan> = { ...COLUMNS, name: (it) => names.get(it.session) };
        present(
          page,
          { json },
          ({ plans, next_cursor }) => table(plans, columns, "No plans.") + moreHint(next_cursor),
        );
      }),
    );

  query(group, "create", "open a plan in a session")
    .requiredOption("--session <id>", "the session")
    .option("--profile <name>", "its automation profile")
    .option("--action <name>", "an action of the config")
    .action(({ json, ...params }: JsonFlag & Params<"plan.create">) =>
      ask("plan.create", params, { json }, renderPlan),
    );

  for (const [verb, method, description] of [
    ["show", "plan.get", "show a plan, and where its profile came from"],
    ["pause", "plan.pause", "start no more of a plan's jobs"],
    ["resume", "plan.resume", "let a plan go on"],
    ["close", "plan.close", "end a plan, and drop what it has not applied"],
    ["discard", "plan.discard", "end a plan, and throw its changes away"],
  ] as const) {
    query(group, `${verb} <id>`, description).action((id: string, flags: JsonFlag) =>
      ask(method, { id }, flags, renderPlan),
    );
  }

  query(group, "cancel <id>", "stop a plan and its jobs").action(async (id: string, flags: JsonFlag) => {
    const plan = present(await asOperator((client) => client.call("plan.cancel", { id })), flags, renderPlan);
    if (plan.ended_at === null)
      remark(
        `Its wrapped program is stopped, and its work is kept. Next: toolward plan diff|apply|discard ${id}`,
      );
  });

  addStoryCommands(group);
  addDiffCommand(group);
  addRevisionCommands(group);
  addApplyCommands(group);

  query(group, "forward <id>", "print a loopback address that leads to a server in the plan's jail")
    .argument("<port>", "the server's port in the jail", portNumber)
    .option("--local-port <port>", "the port to use on this machine (default: a free one)", portNumber)
    .option("--stop", "end the forward")
    .action(
      (
        id: string,
        port: number,
        { localPort, stop, ...flags }: JsonFlag & { localPort?: number; stop?: boolean },
      ) =>
        ask("plan.forward", { id, port, local_port: localPort, stop }, flags, ({ url }) =>
          stop ? `${url} is closed.` : url,
        ),
    );

  query(group, "export <id>", "print a plan's guardrails and trail of decisions, as JSON")
    .option("--cursor <n>", "go on where an earlier export ended", wholeNumber)
    .action(async (id: string, { cursor }: { cursor?: number }) => {
      const exported = await asOperator((client) => client.call("plan.export", { id, cursor }));
      printJson(exported);
      if (exported.next_cursor !== undefined) remark(moreHint(exported.next_cursor).trim());
    });

  query(group, "import <id> <file>", "take guardrails and a trail from an export").action(
    (id: string, file: string, flags: JsonFlag) =>
      withDocument(file, "metadata", (metadata) => ask("plan.import", { id, metadata }, flags, renderPlan)),
  );
}
