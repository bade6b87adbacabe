import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { quote } from "../../../runtime/base/errors.ts";

/** A command that cannot be started, with the exit code that a shell would give. */
export class NotRunnable extends Error {
  readonly exit_code: number;

  constructor(message: string, exit_code: number) {
    super(message);
    this.exit_code = exit_code;
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function remedyFor(word: string): string {
  if (/^\w+=/.test(word)) return "To set a variable, put env before it.";
  if (/\s/.test(word)) return "To run a line of shell, put sh -c before it.";
  return word.includes("/") ? "Check its path." : "Install it, or give its path.";
}

/** The absolute path that a shell would run. `mayBeStaged`: a relative path may name a file that only a plan has. */
export function findProgram(word: string, mayBeStaged: boolean): string {
  const isPath = word.includes("/");
  if (isPath && mayBeStaged && !word.startsWith("/")) return resolve(word);
  const folders = isPath ? ["."] : (process.env.PATH ?? "").split(delimiter);
  const found = folders.map((folder) => resolve(folder, word)).find(isProgram);
  if (found) return found;
  if (isPath && existsSync(word))
    throw new NotRunnable(
      `${quote(word)} is not a program that you may run. Check its path and its mode.`,
      126,
    );
  throw new NotRunnable(
    `The command ${quote(word)} was not found${isPath ? "" : " on PATH"}. ${remedyFor(word)}`,
    127,
  );
}
