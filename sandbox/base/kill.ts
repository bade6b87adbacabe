/** Sends SIGKILL to one process. It is no error if the process has already ended, or never started. */
export function killProcess(pid: number | undefined): void {
  try {
    if (pid) process.kill(pid, "SIGKILL");
  } catch {
    // It has already ended.
  }
}

/** Sends SIGKILL to every process in the group that `leaderPid` leads. */
export const killProcessGroup = (leaderPid: number | undefined): void => killProcess(leaderPid && -leaderPid);
