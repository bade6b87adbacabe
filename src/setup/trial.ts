// Starts a server in the daemon before it is added, and says what would let it start if it does not.
import { existsSync, statSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { quote } from "../../runtime/base/errors.ts";
import { expandKnown } from "../../runtime/mcp-servers/variables.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import type { Client } from "../client/index.ts";
import { onPath } from "../launcher/programs.js";
import type { ServerEntry } from "./config-file.ts";
import { memoryCaution, memoryFault } from "./memory-server.ts";
import { inShell, variablesOf } from "./shell-variables.ts";

export type Trial =
  | { outcome: "starts"; server: ServerEntry; tools: number; unknown_exclusions?: string[] }
  | { outcome: "needs_login"; server: ServerEntry }
  | { outcome: "fails"; reason: string };

const NO_NETWORK = /ENOTFOUND|EAI_AGAIN|ENETUNREACH|dns error|name resolution|proxy|tunnel/i;
const NO_FILE =
  /ENOENT|no such file|file not found|cannot find (module|package)|no module named|can't open file/i;
/** A stack's frames, and npm's last word on a log that lay in the jail. */
const NOISE = /^at |A complete log of this run/;

function adviceFor(server: ServerEntry, problem: string): string | undefined {
  const missing = /\$\{(\w+)\}, which is not in the daemon's environment/.exec(problem)?.[1];
  if (missing && inShell(missing))
    return `This shell has ${missing}: add --copy-env to write its value into the config, or run toolward stop and toolward start here.`;
  if (missing) return `Set ${missing} in this shell, and add --copy-env.`;
  if (server.command === undefined) return undefined;
  if (["docker", "podman"].includes(basename(server.command)))
    return "A jail cannot reach a container engine. To run it unconfined: toolward mcp add --no-jail";
  if (NO_NETWORK.test(problem) && server.network !== true)
    return "It has no network in the jail: add --allow-host HOST, such as @pip or @npm, or --network.";
  if (!NO_FILE.test(problem)) return undefined;
  return server.project
    ? "The jail hides files outside the project: add --read-path FOLDER."
    : "The jail hides most files: for a project's, add --project FOLDER; for any other, --read-path FOLDER.";
}

/** One line. Of what the server printed, that is the last line that names an error, or else the last of all. */
function causeIn(problem: string): string {
  const [first = "", ...printed] = problem
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !NOISE.test(line));
  const telling = printed.findLast((line) => /error\b.*:/i.test(line)) ?? printed.at(-1);
  // The daemon's own advice on a variable is for one who edits the config.
  const summary = first.replace(/(?<=not in the daemon's environment)\..*/, "");
  return [summary, telling ?? []]
    .flat()
    .map((part) => part.replace(/[.:]?$/, "."))
    .join(" ");
}

export async function tryServer(daemon: Client, name: string, server: ServerEntry): Promise<Trial> {
  const fault = memoryFault(server);
  if (fault) return { outcome: "fails", reason: fault };
  const { tools, problem, needs_login, unknown_exclusions } = await daemon.call("mcp.try", { name, server });
  if (needs_login) return { outcome: "needs_login", server };
  if (tools > 0) return { outcome: "starts", server, tools, unknown_exclusions };
  const only = server.include_tools ? ` named ${quote(server.include_tools)}` : "";
  if (!problem) return { outcome: "fails", reason: `it starts, but has no tools${only}.` };
  // This shell may have a PATH that the daemon has not, as in a virtual environment.
  const [command] =
    problem.includes("daemon's PATH") && /^[\w.+-]+$/.test(server.command ?? "")
      ? onPath(`${server.command}`)
      : [];
  if (command) return tryServer(daemon, name, { ...server, command });
  const advice = adviceFor(server, problem);
  const verdict = server.url ? "it does not answer as an MCP server" : "it does not start";
  return { outcome: "fails", reason: `${verdict}: ${causeIn(problem)}${advice ? ` ${advice}` : ""}` };
}

/** The folders among its arguments that the jail shows as empty. */
function unseenFolders({ args = [], project, read_paths = [] }: ServerEntry): string[] {
  const seen = [project ?? [], read_paths].flat();
  return args
    .map((arg) => expandKnown(`${arg}`))
    .filter((arg) => isAbsolute(arg) && existsSync(arg) && statSync(arg).isDirectory())
    .filter((folder) => !seen.some((it) => isWithin(it, folder)));
}

/** What may yet keep a server that starts from working. */
export function cautionsFor(server: ServerEntry): string[] {
  const variables = variablesOf(server).join(", ");
  const isJailed = server.command !== undefined && server.jail !== false;
  const unseen = isJailed ? unseenFolders(server).join(", ") : "";
  return [
    variables && `takes ${variables} from the daemon's environment, not this shell's`,
    memoryCaution(server),
    unseen && `sees ${unseen} only as a session's workspace, unless you add it to \`read_paths\``,
    isJailed &&
      !server.network &&
      "writes only in the workspace, and reaches only its session's hosts unless you give it `network`",
  ].flatMap((caution) => caution || []);
}

/** Has the daemon take up new servers. Gives a caution for each whose name an earlier server had, with other tools. */
export async function takeUp(daemon: Client): Promise<(name: string) => string[]> {
  await daemon.call("config.reload");
  const { servers } = await daemon.call("mcp.list");
  return (name) =>
    servers.some((it) => it.name === name && it.suspended > 0)
      ? [`has tools that differ from those of an earlier ${name}, and are suspended: see toolward mcp list`]
      : [];
}
