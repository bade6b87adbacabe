// Finds, starts and stops the daemon as a process in the background.
import { spawn } from "node:child_process";
import { mkdirSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../runtime/base/limits.ts";
import { packagePath } from "../../sandbox/base/package-path.ts";
import { ToolwardError } from "../client/index.ts";
import { Home, isRunning } from "../home.ts";
import { warningsOfStart } from "./daemon-warnings.ts";
import { remark } from "./output.ts";
import { asOperator } from "./query.ts";

const POLL_MS = 20;
const START_TRIES = 50;

export async function runningPid(): Promise<number | undefined> {
  try {
    return (await asOperator((client) => client.call("status"))).pid;
  } catch (error) {
    if (error instanceof ToolwardError && error.kind === "unreachable") return undefined;
    throw error;
  }
}

/** Starts a daemon if none runs. If several clients do so at once, one daemon wins and all wait for it. */
export async function ensureDaemon(): Promise<void> {
  for (let tries = 1; !(await runningPid()); tries++) {
    const pid = await launch(new Home(), []).catch((error: Error) => {
      if (tries === START_TRIES || !error.message.includes("already running")) throw error;
    });
    if (pid) for (const warning of await asOperator(warningsOfStart).catch(() => [])) remark(warning);
  }
}

export async function launch(home: Home, flags: string[]): Promise<number | undefined> {
  mkdirSync(home.path, { recursive: true, mode: 0o700 });
  const logFile = home.file("daemon.log");
  const logSize = (): number => statSync(logFile, { throwIfNoEntry: false })?.size ?? 0;
  if (logSize() > LIMITS.daemon_log_bytes) renameSync(logFile, `${logFile}.old`);
  const logStart = logSize();
  const log = openSync(logFile, "a", 0o600);
  const args = [packagePath("src/launcher/toolward.js"), "serve", ...flags];
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", log, log] });
  while (home.daemon()?.pid !== child.pid) {
    if (child.exitCode !== null || child.signalCode !== null) {
      throw new Error(
        readFileSync(logFile).subarray(logStart).toString().trim() || "The daemon ended as it started.",
      );
    }
    await sleep(POLL_MS);
  }
  child.unref();
  return child.pid;
}

/** Resolves once the daemon has ended, with whether one was running. */
export async function stopDaemon(): Promise<boolean> {
  // The daemon is asked for its pid, since the one in a leftover file may be another process's by now.
  const pid = await runningPid();
  if (pid === undefined) return false;
  process.kill(pid, "SIGTERM");
  while (isRunning(pid) && new Home().daemon()?.pid === pid) await sleep(POLL_MS);
  return true;
}
