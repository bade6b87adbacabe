// The command with which a client starts `toolward mcp`.
import { packagePath } from "../../../sandbox/base/package-path.ts";
import { onPath } from "../../launcher/programs.js";

export interface SessionTerms {
  profile?: string;
  max_cost?: number;
  hosts?: string[];
}

export interface GateCommand {
  command: string;
  args: string[];
}

/** A package manager puts its own `.bin` on PATH only while it runs a command, so a client would not find that. */
export function newGateCommand(workspace: string | undefined): GateCommand {
  const isInstalled = onPath("toolward").some((path) => !path.includes("/node_modules/.bin/"));
  const args = [
    "mcp",
    "--profile",
    "auto",
    "--max-cost",
    "5",
    ...(workspace ? ["--workspace", workspace] : []),
  ];
  return isInstalled
    ? { command: "toolward", args }
    : { command: process.execPath, args: [packagePath("src/launcher/toolward.js"), ...args] };
}

/** Gives a flag these values, where it first stood. */
function withFlag(args: string[], flag: string, values: string[] | undefined): string[] {
  if (!values) return args;
  const isOld = (arg: string, at: number): boolean =>
    arg === flag || args[at - 1] === flag || arg.startsWith(`${flag}=`);
  const at = args.findIndex(isOld);
  const others = args.filter((arg, index) => !isOld(arg, index));
  return others.toSpliced(at < 0 ? others.length : at, 0, ...values.flatMap((value) => [flag, value]));
}

/** Changes only the terms that are given, so that a second `init` never lifts a cap that the first has set. */
export function withTerms(
  { command, args }: GateCommand,
  { profile, max_cost, hosts }: SessionTerms,
): GateCommand {
  const flags: [string, string[] | undefined][] = [
    ["--profile", profile === undefined ? undefined : [profile]],
    ["--max-cost", max_cost === undefined ? undefined : [`${max_cost}`]],
    ["--allow-host", hosts],
  ];
  return { command, args: flags.reduce((all, [flag, values]) => withFlag(all, flag, values), args) };
}
