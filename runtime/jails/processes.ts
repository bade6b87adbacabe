import { LRUCache } from "lru-cache";
import { keepLastEighth } from "../../sandbox/base/fair-slots.ts";
import type { ProcessInfo, ProcessOutput } from "../../sandbox/contract/tool-api.ts";
import type { LaunchSpec } from "../../sandbox/process/launcher.ts";
import { messageOf, quote, RequestError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import type { Config } from "../config/config.ts";
import type { PlanPrograms } from "../plans/plan-programs.ts";
import type { Result } from "../protocol/methods.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Job, subjectOfJob } from "../store/tables/job.ts";
import type { ProcessRow } from "../store/tables/processes.ts";
import { BackgroundProcess } from "./background-process.ts";
import type { JailedProgram, ProgramTerms } from "./jailed-program.ts";
import { OutputLog } from "./output-log.ts";
import type { PlanJails } from "./plan-jails.ts";

export interface ProcessRequest extends Pick<ProcessRow, "command" | "cwd"> {
  tty: boolean;
  spec: LaunchSpec;
  /** Makes the process's place in its plan's jail. */
  admit(terms: Pick<ProgramTerms, "isLasting" | "onEnd">): Promise<JailedProgram>;
  /** For a wrapped program, whose streams the caller serves. */
  owner?: ProcessOwner;
}

export interface ProcessOwner {
  /** Called in the commit that records the start. */
  recordStart(tx: Transaction, process: string): void;
  /** `recorded` resolves when the end is on disk. */
  started(process: BackgroundProcess, recorded: Promise<void>): void;
}

interface Running extends Pick<ProcessRow, "session" | "plan" | "job"> {
  /** Undefined while it is being started. */
  process?: BackgroundProcess;
  /** Resolves when its end is recorded. */
  recorded?: Promise<void>;
}

interface KeptOutput {
  output: OutputLog;
  blocked_hosts: string[];
  hint: string | undefined;
}

export const DAEMON_STOPPED = "the daemon stopped";

/** The background processes of all plans. Their rows outlast a restart, and their output does not. */
export class Processes implements PlanPrograms {
  readonly #store: Store;
  readonly #jails: PlanJails;
  readonly #config: Config;
  readonly #running = new Map<string, Running>();
  readonly #ended = new LRUCache<string, KeptOutput>({
    maxSize: LIMITS.ended_process_chars,
    sizeCalculation: ({ output }) => output.keptChars + LIMITS.log_line_chars,
  });

  constructor(store: Store, jails: PlanJails, config: Config) {
    this.#store = store;
    this.#jails = jails;
    this.#config = config;
  }

  /** The start is on disk before the process runs. Resolves with the process's id. */
  async start(job: Job, { command, cwd, tty, spec, admit, owner }: ProcessRequest): Promise<string> {
    this.#assertRoomFor(job);
    const id = newId("prc");
    const subject = { session: job.session, plan: job.plan, job: job.id };
    const running: Running = { ...subject };
    this.#running.set(id, running);
    using starting = new DisposableStack();
    starting.defer(() => void this.#running.delete(id));
    const onEnd = (reason: string): void => {
      if (running.process) running.process.endReason ??= reason;
    };
    const program = starting.use(await admit({ isLasting: true, onEnd }));
    await this.#store.commit((tx) => {
      tx.processes.insert({ id, ...subject, command, cwd, tty: tty ? 1 : 0 });
      tx.audit.append("process.started", subjectOfJob(job), {
        reason: command.slice(0, LIMITS.log_line_chars),
        context: { process: id, cwd, tty },
      });
      owner?.recordStart(tx, id);
    });
    try {
      running.process = new BackgroundProcess(
        program,
        spec,
        this.#config.jail.memory_mb,
        owner !== undefined,
      );
    } catch (error) {
      await this.#store.commitEventually((tx) =>
        recordEnd(tx, id, null, `it did not start: ${messageOf(error)}`),
      );
      throw error;
    }
    running.recorded = this.#recordWhenEnded(id, running.process, starting.move());
    owner?.started(running.process, running.recorded);
    return id;
  }

  async read(
    plan: string,
    id: string,
    offset: number | undefined,
    wait: AbortSignal | undefined,
  ): Promise<ProcessOutput> {
    this.#rowOf(plan, id);
    const { process, recorded } = this.#running.get(id) ?? {};
    if (process && wait) await Promise.race([process.waitForOutput(offset, wait), recorded]);
    const {
      output = new OutputLog(),
      blocked_hosts = [],
      hint,
    } = process ? keptOutputOf(process) : (this.#ended.get(id) ?? {});
    const { running, exit_code, ended_because } = infoOf(this.#rowOf(plan, id));
    const blocked = blocked_hosts.length > 0 ? blocked_hosts : undefined;
    return { ...output.read(offset), running, exit_code, ended_because, blocked_hosts: blocked, hint };
  }

  write(plan: string, id: string, text: string, endsInput: boolean): void {
    const { exit_code, end_reason } = this.#rowOf(plan, id);
    const process = this.#running.get(id)?.process;
    if (!process)
      throw new Error(
        `The process ${id} has ended (${end_reason ?? `exit code ${exit_code}`}). Read its last output with shell.read, or start another with shell.start.`,
      );
    process.write(text, endsInput);
  }

  /** A process that has already ended is no error. */
  async stop(plan: string, id: string): Promise<Pick<ProcessInfo, "exit_code" | "ended_because">> {
    this.#rowOf(plan, id);
    await this.#stopWhere((_, each) => each === id, "it was asked to stop");
    const { exit_code, ended_because } = infoOf(this.#rowOf(plan, id));
    return { exit_code, ended_because };
  }

  /** It passes no gate, so neither a pause nor a spent limit holds it up. */
  async stopForOperator(id: string): Promise<ProcessInfo> {
    const row = this.#rowForOperator(id);
    await this.#stopWhere((_, each) => each === id, "the operator stopped it");
    // The row is gone if the plan has ended meanwhile.
    return infoOf(this.#store.processes.find(id) ?? { ...row, ended_ms: Date.now() });
  }

  outputForOperator(id: string, offset: number): Result<"process.output"> {
    const running = this.#rowForOperator(id).ended_ms === null;
    const log = this.#running.get(id)?.process?.output ?? this.#ended.get(id)?.output;
    return { ...(log ?? new OutputLog()).latest(offset), running, is_kept: running || log !== undefined };
  }

  /** The plan's running programs, by the ids of their processes. */
  programsOf(plan: string): [string, JailedProgram][] {
    return [...this.#running].flatMap(([id, it]) =>
      it.plan === plan && it.process ? [[id, it.process.program]] : [],
    );
  }

  list(plan: string): ProcessInfo[] {
    return this.#store.processes.latestOf(plan, LIMITS.listed_processes).map(infoOf);
  }

  async catchUp(plan: string, isStageHeld = false): Promise<void> {
    await this.#jails.filesOf(plan)?.catchUp(isStageHeld);
  }

  async showStage(plan: string): Promise<void> {
    const files = this.#jails.filesOf(plan);
    if (files?.isBehind) await files.refresh();
  }

  hasProcesses(plan: string): boolean {
    return this.#running.values().some((it) => it.plan === plan);
  }

  stopAllOf(plan: string, reason: string): Promise<string[]> {
    return this.#stopWhere((it) => it.plan === plan, reason);
  }

  async stopStartedBy(job: string): Promise<void> {
    await this.#stopWhere((it) => it.job === job, "the job that started it failed");
  }

  /** At start: the last daemon's processes have died with it. */
  recover(tx: Transaction): void {
    for (const id of tx.processes.running()) recordEnd(tx, id, null, DAEMON_STOPPED);
  }

  async close(): Promise<void> {
    await this.#stopWhere(() => true, DAEMON_STOPPED);
  }

  async #stopWhere(test: (running: Running, id: string) => boolean, reason: string): Promise<string[]> {
    const chosen = [...this.#running].filter(([id, running]) => running.process && test(running, id));
    await Promise.all(chosen.flatMap(([, { process, recorded }]) => [process?.stop(reason), recorded]));
    return chosen.map(([id]) => id);
  }

  async #recordWhenEnded(id: string, process: BackgroundProcess, held: Disposable): Promise<void> {
    using _held = held;
    const exit_code = await process.ended;
    this.#ended.set(id, keptOutputOf(process));
    // If the daemon stops before this is on disk, its next start records the end.
    await this.#store
      .commitEventually((tx) => recordEnd(tx, id, exit_code, process.endReason))
      .catch(() => {});
  }

  #assertRoomFor({ session, plan }: Job): void {
    const all = [...this.#running.values()];
    const remedy = "Stop one with shell.stop (shell.list names them), and try again.";
    if (all.filter((it) => it.plan === plan).length >= LIMITS.processes_per_plan)
      throw new Error(`A plan may run ${LIMITS.processes_per_plan} background processes at once. ${remedy}`);
    if (!keepLastEighth(all.filter((it) => it.session === session).length, all.length, LIMITS.processes))
      throw new Error(
        `The daemon runs up to ${LIMITS.processes} background processes, and has no room for another of this session's. ${remedy}`,
      );
  }

  #rowForOperator(id: string): ProcessRow {
    const row = this.#store.processes.find(id);
    if (row) return row;
    throw new RequestError("not_found", `There is no process ${quote(id)}.`);
  }

  /** Another plan's process is as unknown as one that never was. */
  #rowOf(plan: string, id: string): ProcessRow {
    const row = this.#store.processes.find(id);
    if (row?.plan === plan) return row;
    throw new Error(`This plan has no process ${quote(id)}. shell.list names its processes.`);
  }
}

const keptOutputOf = ({ output, program }: BackgroundProcess): KeptOutput => ({
  output,
  blocked_hosts: program.blockedHosts(),
  hint: program.blockedHint(),
});

const infoOf = (row: ProcessRow): ProcessInfo => ({
  process: row.id,
  command: row.command.slice(0, LIMITS.log_line_chars),
  cwd: row.cwd,
  tty: row.tty === 1,
  started_at: isoTime(row.started_ms),
  running: row.ended_ms === null,
  exit_code: row.exit_code ?? undefined,
  ended_because: row.end_reason ?? undefined,
});

function recordEnd(tx: Transaction, id: string, exit_code: number | null, reason: string | undefined): void {
  const row = tx.processes.find(id);
  if (!row) return;
  const { session, plan, job } = row;
  tx.processes.end(id, exit_code, reason ?? null);
  tx.audit.append("process.ended", { session, plan, job }, { reason, context: { process: id, exit_code } });
  if (tx.plans.get(plan).ended_ms !== null) tx.processes.forgetEnded(plan);
}
