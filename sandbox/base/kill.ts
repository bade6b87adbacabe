/** Sends a signal to one process. It is no error if the process has already ended, or never started. */
export function killProcess(pid: number | undefined, signal: NodeJS.Signals = "SIGKILL"): void {
  try {
    if (pid) process.kill(pid, signal);
  } catch {
    // It has already ended.
  }
}

/** Sends a signal to every process in the group that `leaderPid` leads. */
export const killProcessGroup = (leaderPid: number | undefined, signal?: NodeJS.Signals): void =>
  killProcess(leaderPid && -leaderPid, signal);
