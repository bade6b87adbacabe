import type { Mount } from "../../sandbox/contract/mount.ts";
import type { LaunchSpec, ProcessHandle, ProgramStarter } from "../../sandbox/process/launcher.ts";
import { type OpenPath, openPathsOf } from "../../sandbox/process/open-files.ts";
import type { NetworkTerms, ProgramNetwork } from "./network/program-network.ts";

export type WorkspaceAccess = "none" | "read" | "write";

export interface ProgramTerms extends NetworkTerms {
  access: WorkspaceAccess;
  /** Whether it outlives that job, as a background process or an MCP server does. */
  isLasting: boolean;
  /** Called just before Toolward kills it. The reason completes "It was ended: …". */
  onEnd(reason: string): void;
}

interface ProgramPlace {
  starter: ProgramStarter;
  /** Undefined without a jail, where a program has the machine's network. */
  network: ProgramNetwork | undefined;
  isConfined: boolean;
  release(program: JailedProgram): void;
}

/** One program's place in a plan's jail. The jail keeps running until every such place is disposed of. */
export class JailedProgram implements ProgramStarter, Disposable {
  readonly job: string | undefined;
  readonly access: WorkspaceAccess;
  readonly isLasting: boolean;
  mount: Mount | undefined;
  /** Undefined until it is started. */
  handle: ProcessHandle | undefined;
  readonly #terms: ProgramTerms;
  readonly #place: ProgramPlace;
  #endReason: string | undefined;

  constructor(terms: ProgramTerms, place: ProgramPlace) {
    this.job = terms.job;
    this.access = terms.access;
    this.isLasting = terms.isLasting;
    this.#terms = terms;
    this.#place = place;
  }

  /** Without a jail, nothing keeps a program from writing in files that it may only read. */
  get canWrite(): boolean {
    return this.access === "write" || !this.#place.isConfined;
  }

  /** It is given this place's mount, whatever `spec` says. */
  start(spec: LaunchSpec): ProcessHandle {
    if (this.#endReason !== undefined) throw new Error(`The program was not started: ${this.#endReason}.`);
    this.handle = (this.#place.network ?? this.#place.starter).start({
      ...spec,
      confinement: { ...spec.confinement, mount: this.mount },
    });
    return this.handle;
  }

  /** The hosts that it has tried to reach, and was refused. */
  blockedHosts(): string[] {
    return this.#place.network?.blockedHosts ?? [];
  }

  /** Why the first of those was refused, and what to do about it. */
  blockedHint(): string | undefined {
    return this.#place.network?.hint;
  }

  /** Kills it, and resolves when none of its processes is left. */
  end(reason: string): Promise<void> {
    if (this.#endReason === undefined) this.#terms.onEnd(reason);
    this.#endReason ??= reason;
    this.handle?.kill();
    return this.ended();
  }

  async ended(): Promise<void> {
    await this.handle?.ended;
  }

  [Symbol.dispose](): void {
    this.#place.release(this);
  }
}

export async function openPathsOfAll(
  programs: Iterable<JailedProgram>,
  workspace: string,
): Promise<OpenPath[]> {
  const handles = [...programs].flatMap(({ handle }) => handle ?? []);
  return (await Promise.all(handles.map((handle) => openPathsOf(handle, workspace)))).flat();
}

export const filesOpenForWriting = async (programs: JailedProgram[], workspace: string): Promise<string[]> =>
  (await openPathsOfAll(programs, workspace)).filter(({ isWritable }) => isWritable).map(({ path }) => path);
