// Turns the operator's command into what a jail starts.
import { rmSync } from "node:fs";
import { shellWord } from "../../sandbox/base/shell-word.ts";
import type { TerminalTerms } from "../../sandbox/contract/terminal.ts";
import { writeOwnFile } from "../../sandbox/process/contents/own-file.ts";
import type { LaunchSpec } from "../../sandbox/process/launcher.ts";
import { WITH_ONE_STREAM } from "../../sandbox/process/spawn.ts";
import { inOperatorTerminal } from "../../sandbox/process/terminal.ts";
import type { ClientSetup } from "../agents/set-up.ts";
import { LIMITS } from "../base/limits.ts";
import type { CallerWaits } from "../jobs/waiters.ts";
import type { Provider } from "../models/providers.ts";
import { TERMINAL_VARIABLES } from "../protocol/wraps.ts";

export interface WrapRequest {
  command: string[];
  /** The absolute path of the command's first word. */
  program: string;
  workspace: string;
  /** Relative to the workspace. */
  cwd: string;
  /** The operator's. Only those that describe the terminal enter the jail. */
  env: Record<string, string>;
  providers: Provider[];
  terminal: TerminalTerms | undefined;
  detached: boolean;
  joins_output: boolean;
  has_cap: boolean;
  /** A caller that leaves before it has attached has its program stopped. */
  callerWaits: CallerWaits;
  /** For a plan that was open before: makes the changes that the operator has asked for. */
  reopen: (() => Promise<void>) | undefined;
}

/** The command as a shell would take it, or the start of a long one. */
export const commandText = (command: string[]): string =>
  command
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : shellWord(word)))
    .join(" ")
    .slice(0, LIMITS.log_line_chars)
    .toWellFormed();

/** Writes the client's files in `folder`, which no jail sees. Disposing of the result removes them. */
export function launchSpecOf(
  request: WrapRequest,
  setup: ClientSetup,
  folder: string,
): LaunchSpec & Disposable {
  const { cwd, terminal } = request;
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  remove();
  const files = Object.entries(setup.files).map(([at, text], index) => ({
    at,
    source: writeOwnFile(folder, `${index}`, text, 0o700),
  }));
  const passed = Object.entries(request.env).filter(([name]) => TERMINAL_VARIABLES.test(name));
  const spec: LaunchSpec = {
    argv: request.joins_output ? [...WITH_ONE_STREAM, ...setup.argv] : setup.argv,
    cwd,
    is_quiet: true,
    env: { ...Object.fromEntries(passed), ...setup.env },
    confinement: { own_paths: [...files, ...(setup.home ? [{ ...setup.home, writable: true }] : [])] },
  };
  return { ...(terminal ? inOperatorTerminal(spec, terminal) : spec), [Symbol.dispose]: remove };
}
