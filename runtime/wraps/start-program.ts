// The job `wrap.start`, which alone puts a wrapped program in a jail.
import type { Socket } from "node:net";
import { join } from "node:path";
import type { Outcome } from "../../sandbox/contract/outcome.ts";
import type { ProcessHandle } from "../../sandbox/process/launcher.ts";
import type { ClientSetup } from "../agents/set-up.ts";
import { messageOf, RequestError } from "../base/errors.ts";
import type { Broker } from "../broker/broker.ts";
import type { Processes, ProcessOwner } from "../jails/processes.ts";
import type { RequestCalls } from "../jobs/request-calls.ts";
import type { Stages } from "../plans/stages.ts";
import type { Store } from "../store/store.ts";
import { failureOf, subjectOfJob } from "../store/tables/job.ts";
import { requestTool } from "../tools/request-tool.ts";
import { commandText, launchSpecOf, type WrapRequest } from "./launch.ts";
import { ProgramStreams } from "./program-streams.ts";
import type { Run } from "./run.ts";

export const START_TOOL = requestTool({
  name: "wrap.start",
  description: "Starts the operator's command in the plan's jail.",
  category: "shell",
  effect: "write",
  grants: { workspace: "write", exec: true },
});

export interface StartParts {
  store: Store;
  stages: Stages;
  processes: Processes;
  requestCalls: RequestCalls<Broker>;
}

export interface Start {
  run: Run;
  request: WrapRequest;
  setup: ClientSetup;
  /** Takes what must be given up when the program has ended. */
  held: DisposableStack;
  /** `recorded` resolves when the process's end is on disk. */
  started(recorded: Promise<void>): void;
}

const NO_JAIL =
  "A wrapped program needs a jail under every profile, and this machine has none. See: toolward doctor";

/** Resolves when the job has succeeded. Otherwise it throws the job's error. */
export async function startProgram(parts: StartParts, start: Start): Promise<void> {
  const { run, request } = start;
  const job = await parts.requestCalls.submit(parts.store.plans.get(run.plan), {
    tool: START_TOOL.manifest.name,
    input: { command: commandText(request.command), cwd: request.cwd },
    isApproved: true,
    signal: run.stopping,
    async serve(permit, broker): Promise<Outcome> {
      permit.onRevoke(({ message }) => void run.stop(`its start was cancelled (${message})`));
      try {
        return { output: { process: await enterJail(parts, start, broker) } };
      } catch (error) {
        return { failure: permit.revoked ?? { code: "tool_error", message: messageOf(error) } };
      }
    },
  });
  const failure = failureOf(job);
  if (!failure) return;
  const { code, message } = failure;
  // A refusal is worded for an agent.
  const why = message
    .replace(/ Do not (call|send) it again.*/, "")
    .replace(
      /^This call costs \S+ and (.*) Stop, or ask.*/,
      "$1 Raise that cap: a session's, with --max-cost.",
    );
  throw new RequestError(
    code === "tool_error" ? "conflict" : "forbidden",
    `The program was not started: ${why}`,
  );
}

async function enterJail(
  { store, stages, processes }: StartParts,
  start: Start,
  { job, jail }: Broker,
): Promise<string> {
  const { run, request, setup, held } = start;
  const { program, cwd, env, terminal, detached } = request;
  if (!jail.network) throw new Error(NO_JAIL);
  const plan = store.plans.get(run.plan);
  // A workspace's first overlay is tried in a jail of its own, which can start beside this one.
  stages.strategyFor(plan).catch(() => {});
  await jail.prepareFor({
    search_path: env.PATH ?? process.env.PATH ?? "",
    program,
    own_folder: setup.home?.source,
  });
  const { folder } = stages.jailSpecOf(plan);
  const spec = held.use(launchSpecOf(request, setup, join(folder, "wrap")));
  const command = commandText(request.command);
  const owner: ProcessOwner = {
    recordStart(tx, process) {
      run.stopping.throwIfAborted();
      const checkpoints = setup.client === undefined ? "timed" : "hooks";
      const context = { process, command, client: setup.client ?? null, checkpoints } as const;
      tx.wraps.insert({ ...context, plan: run.plan, job: job.id });
      tx.audit.append("wrap.started", subjectOfJob(job), { context });
    },
    started(process, recorded) {
      run.process = process;
      run.streams = new ProgramStreams(process.program.handle as ProcessHandle, !detached, terminal);
      if (run.stopReason !== undefined) void process.stop(run.stopReason);
      start.started(recorded);
    },
  };
  const accept = (socket: Socket): void => void (run.emit("connection", socket) || socket.destroy());
  return processes.start(job, {
    command,
    cwd,
    tty: terminal !== undefined,
    spec,
    owner,
    admit: (terms) => jail.admit({ ...terms, job: job.id, access: "write", accept }, run.stopping),
  });
}
