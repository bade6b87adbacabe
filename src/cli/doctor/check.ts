// What the checks of `toolward doctor` have in common.
import type { Mount } from "../../../sandbox/contract/mount.ts";
import type { ExecResult } from "../../../sandbox/contract/tool-api.ts";
import { runCommand } from "../../../sandbox/process/command.ts";
import type { ProgramStarter } from "../../../sandbox/process/launcher.ts";

export interface DoctorCheck {
  name: string;
  result: "ok" | "warn" | "fail";
  detail: string;
  /** What to do about it, where that takes more than a line. */
  remedy?: string;
}

export const PROGRAM_TIMEOUT_MS = 20_000;
const PROGRAM_MEMORY_MB = 1024;

export function outputOf(jail: ProgramStarter, argv: string[], mount?: Mount): Promise<ExecResult> {
  return runCommand(jail, {
    argv,
    confinement: { mount },
    cwd: ".",
    env: {},
    stdin: "",
    onOutput() {},
    timeout_ms: PROGRAM_TIMEOUT_MS,
    memory_mb: PROGRAM_MEMORY_MB,
    session: "doctor",
    signal: new AbortController().signal,
  });
}
