import { type Command, Option } from "commander";
import { RequestError } from "../../../runtime/base/errors.ts";
import { subjectOf } from "../../../runtime/plans/story/subject.ts";
import type { ApprovalDiff } from "../../../runtime/protocol/diffs.ts";
import type { GrantScope } from "../../../runtime/protocol/operator-grants.ts";
import type { Approval, Client, Params, Result } from "../../client/index.ts";
import { visibleLine } from "../../text/visible.ts";
import { paged } from "../arguments.ts";
import { renderDiff } from "../diff.ts";
import { EXIT } from "../exit.ts";
import { block, money, moreHint, remark, when } from "../output.ts";
import { asOperator, type JsonFlag, present, query } from "../query.ts";
import { sessionNames } from "../session-names.ts";

const SCOPES: GrantScope[] = ["plan", "session", "project"];

interface DecideFlags extends JsonFlag {
  reason?: string;
  remember?: GrantScope;
  all?: boolean;
  plan?: string;
  session?: string;
}

/** The input is never shortened: it is what is being approved. */
function renderApproval(approval: Approval, asker: string): string {
  const { id, tool, cost, plan, kind, created_at, reasons, input, can_remember } = approval;
  const indented = [
    `from: ${asker}`,
    ...reasons.map((reason) => `why: ${visibleLine(reason)}`),
    kind === "apply"
      ? renderDiff(input as ApprovalDiff, `toolward plan diff ${plan}`)
      : `input: ${JSON.stringify(input, null, 2)}`,
    // An older daemon leaves the field out.
    ...(can_remember?.length
      ? [`not to be asked again: toolward approve ${id} --remember ${can_remember.join("|")}`]
      : []),
  ];
  return block(`${id}  ${tool}  ${money(cost)}  ${plan}  ${when(created_at)}`, indented.join("\n"));
}

export function addApprovalCommands(program: Command): void {
  paged(query(program, "approvals", "list what waits for a decision"))
    .option("--session <id>", "only this session's")
    .option("--plan <id>", "only this plan's")
    .action(({ json, ...params }: JsonFlag & Params<"approval.list">) =>
      asOperator(async (client) => {
        const page = await client.call("approval.list", params);
        const names = await sessionNames(client, json ? [] : page.approvals.map(({ session }) => session));
        present(page, { json }, ({ approvals, next_cursor }) =>
          approvals.length === 0
            ? "Nothing is waiting."
            : approvals.map((it) => renderApproval(it, names.get(it.session) ?? "")).join("\n\n") +
              moreHint(next_cursor),
        );
      }),
    );

  for (const decision of ["approve", "deny"] as const) {
    const command = query(program, `${decision} [ids...]`, `${decision} waiting calls`)
      .option("--reason <text>", "what to tell the agent")
      .option("--all", "all that are waiting now")
      .option("--session <id>", "with --all: only this session's")
      .option("--plan <id>", "with --all: only this plan's")
      .action((ids: string[], flags: DecideFlags) => decide(decision, ids, flags));
    const remember = new Option(
      "--remember <where>",
      "and do not ask again about that tool or host there, also for calls that wait now",
    );
    // `deny` takes it too, so that the daemon can say why a denial is not remembered.
    command.addOption(remember.choices(SCOPES).hideHelp(decision === "deny"));
  }
}

async function decide(decision: "approve" | "deny", given: string[], flags: DecideFlags): Promise<void> {
  const { reason, remember, all = false, plan, session } = flags;
  if (all === given.length > 0 || (!all && (plan ?? session))) {
    throw new RequestError(
      "invalid_params",
      "Give either approval ids (see: toolward approvals), or --all with any of --plan and --session.",
    );
  }
  await asOperator(async (client) => {
    const [only] = given;
    if (only && given.length === 1) {
      const approval = await client.call("approval.decide", { id: only, decision, reason, remember });
      const answered = await answeredLines(client, approval);
      present(approval, flags, () => [outcomeLine(approval), ...answered].join("\n"));
      return remarkOn([approval]);
    }
    const ids = all ? await pendingIds(client, { plan, session }) : given;
    const decided: Result<"approval.decide_many"> =
      ids.length === 0
        ? { approvals: [] }
        : await client.call("approval.decide_many", { ids, decision, reason, remember, keep_going: true });
    const lines = [...decided.approvals.map(outcomeLine), ...(await answeredLines(client, decided))];
    present(decided, flags, () => lines.join("\n") || "Nothing is waiting.");
    remarkOn(decided.approvals);
  });
}

/** Names the other approvals that a new grant has answered. */
async function answeredLines(
  client: Client,
  { also_answered = [] }: Pick<Result<"approval.decide">, "also_answered">,
): Promise<string[]> {
  const lines: string[] = [];
  for (const id of also_answered) {
    const { tool, kind, input, plan } = await client.call("approval.get", { id });
    const subject = kind === "call" ? subjectOf(tool, input) : "";
    lines.push(visibleLine(`${id}  ${tool}  also let through by the grant, in ${plan}  ${subject}`.trim()));
  }
  return lines;
}

type Decided = Result<"approval.decide_many">["approvals"][number];

/** Adds what "approved" leaves unsaid: a pause, or what an apply or a rollback did. */
function remarkOn(approvals: Decided[]): void {
  for (const { id, kind, state, outcome, grant } of approvals) {
    if (outcome?.result === "failed") process.exitCode = EXIT.failed;
    const isOperation = state === "approved" && (kind === "apply" || kind === "rollback");
    if (outcome?.result === "done" && !grant && (isOperation || outcome.paused))
      remark(`${id}: ${outcome.message}`);
  }
}

function outcomeLine({ id, tool, state, outcome, grant }: Decided): string {
  // An older daemon sends no outcome.
  if (!outcome) return `${id}  ${tool}  ${state}`;
  const message = visibleLine(outcome.message);
  const said = {
    done: grant ? `${state}. ${message}` : state,
    refused: `approved, but not run. ${message}`,
    asks_again: `out of date. ${message} ${outcome.next_approval} now waits (see: toolward approvals)`,
    failed: `failed${state === "pending" ? ", and still waits" : ""}. ${message}`,
  };
  const undo = grant ? ` To undo that: toolward grant revoke ${grant}` : "";
  return `${id}  ${tool}  ${said[outcome.result]}${undo}`;
}

async function pendingIds(client: Client, params: Params<"approval.list">): Promise<string[]> {
  const { approvals, next_cursor: cursor } = await client.call("approval.list", params);
  const ids = approvals.map(({ id }) => id);
  return cursor === undefined ? ids : [...ids, ...(await pendingIds(client, { ...params, cursor }))];
}
