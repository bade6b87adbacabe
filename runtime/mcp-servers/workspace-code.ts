// A jailed server sees the stage where the workspace was. If its own code lies there, an agent could rewrite the
// server, and so get its keys and its network. This decides how such a server is run.
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { OWN_FOLDER } from "../../sandbox/process/contents/contents.ts";
import { headOf, realPathOf } from "../../sandbox/process/contents/machine-files.ts";
import { accessOf, hasNetwork, type ServerConfig } from "../config/mcp-server-config.ts";
import type { WorkspaceAccess } from "../jails/jailed-program.ts";
import { type CommandLine, codeNamedBy, commandLineOf, isPlainScript, locate } from "./command-line.ts";
import { projectFolderOf } from "./project.ts";

/** Where a server that sees the stage finds the user's own copy of its project. */
export const USER_COPY = join(OWN_FOLDER, "project");

const PLAIN_SHEBANG = /^#!\s*(\/usr)?\/bin\/(env +)?(node|python[\d.]*)\s*\n/;
const SHEBANG_BYTES = 100;
const MAY_BE_SECRET = /\$\{(?!workspace\})|key|token|secret|passw|:\/\/[^/]*@/i;

export interface WorkspaceTerms {
  /** What it may do with the stage. */
  access: WorkspaceAccess;
  /** The folder that it is shown as the user has it: at `USER_COPY` if it sees the stage, and else at its own path. */
  user_copy?: string | undefined;
  /** It may then offer tools that the agent has written, so its word on them does not count. */
  mayRunStagedCode?: boolean;
}

/** The path's place in `root`, if it lies there or is a link that leads there. */
const placeIn = (root: string, path: string): string | undefined =>
  [join(realPathOf(dirname(path)), basename(path)), realPathOf(path)].find((it) => isWithin(root, it));

export function inUserCopy(root: string, path: string): string | undefined {
  const place = placeIn(root, path);
  return place && join(USER_COPY, relative(root, place));
}

/**
 * `script` is one script, which finds the rest of its code from its own place, so any copy of it can be run.
 * `any` is code that may also be found by the workspace's path.
 */
export function codeIn(root: string, line: CommandLine): "none" | "script" | "any" {
  const { scripts, folders, usesCwd } = codeNamedBy(line);
  const isInRoot = (path: string): boolean => placeIn(root, path) !== undefined;
  const program = locate(line.command, line.env);
  if ([...folders, ...(usesCwd ? [line.cwd] : [])].some(isInRoot)) return "any";
  const named = [...(program ? [program] : []), ...scripts.values()].filter(isInRoot);
  if (named.length === 0) return "none";
  // A project's tools, such as tsx, load their settings and plug-ins from the folder where they start.
  if (named.some((path) => realPathOf(path).includes("/node_modules/"))) return "any";
  const isPlain =
    program && isInRoot(program) ? PLAIN_SHEBANG.test(headOf(program, SHEBANG_BYTES)) : isPlainScript(line);
  return isPlain ? "script" : "any";
}

/** Whether it is given anything that the plan's own commands are not. */
const isPrivileged = (config: ServerConfig): boolean =>
  hasNetwork(config) ||
  config.env_file !== undefined ||
  Object.keys(config.env).length + config.read_paths.length > 0 ||
  config.args.some((arg) => MAY_BE_SECRET.test(arg));

/** For a jailed server. `hidesFiles` tells whether the plan's profile has `hidden_paths`, which only the stage leaves out. */
export function workspaceTermsOf(
  config: ServerConfig,
  workspace: string | null,
  hidesFiles: boolean,
): WorkspaceTerms {
  const access = accessOf(config);
  if (workspace === null) return { access };
  const root = projectFolderOf(config) ?? workspace;
  const code = codeIn(root, commandLineOf(config, access === "none" ? "/tmp" : workspace));
  if (code === "none" || (access === "none" && !hidesFiles)) return { access };
  const user_copy = hidesFiles ? undefined : root;
  if (code === "script" && user_copy) return { access, user_copy };
  if (access !== "none" && (config.workspace !== undefined || !isPrivileged(config)))
    return { access, user_copy, mayRunStagedCode: true };
  if (user_copy) return { access: "none", user_copy };
  throw new Error(
    "it may load code from the workspace, and under guards.hidden_paths only the agent's copy of that can be shown. The operator can move the code elsewhere, or accept that copy with `workspace: write`",
  );
}
