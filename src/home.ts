import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import envPaths from "env-paths";

/** What `daemon.json` holds. */
export interface DaemonAddress {
  pid: number;
  url: string;
}

/** The folder that holds one daemon's settings, records and token. */
export class Home {
  readonly path: string;

  constructor(path: string = process.env.TOOLWARD_HOME || defaultHome()) {
    this.path = resolve(path);
  }

  file(
    name: "config.yaml" | "toolward.db" | "operator.token" | "daemon.json" | "daemon.lock" | "daemon.log",
  ): string {
    return join(this.path, name);
  }

  /** The running daemon's address. The pid is checked, because a killed daemon leaves its file behind. */
  daemon(): DaemonAddress | undefined {
    try {
      const address = JSON.parse(readFileSync(this.file("daemon.json"), "utf8")) as DaemonAddress;
      return isRunning(address.pid) ? address : undefined;
    } catch {
      return undefined;
    }
  }

  operatorToken(): string {
    return readFileSync(this.file("operator.token"), "utf8").trim();
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function defaultHome(): string {
  const paths = envPaths("toolward", { suffix: "" });
  // On Linux `log` is the XDG state folder; elsewhere state belongs with an application's data.
  return process.platform === "linux" ? paths.log : paths.data;
}

/** Writes by a rename, so that no reader sees half of the file. */
export function writeAtomically(file: string, text: string): void {
  writeFileSync(`${file}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}
