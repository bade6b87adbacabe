// Brings a client's servers into config.yaml: first on paper, and then those that start.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import pLimit from "p-limit";
import { describeFault } from "../../../runtime/base/errors.ts";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { faultsOf } from "../../../runtime/base/validation.ts";
import { serverSchema } from "../../../runtime/config/mcp-server-config.ts";
import type { Client } from "../../client/index.ts";
import type { ConfigFile, ServerEntry, Servers } from "../config-file.ts";
import { meanTheSame } from "../files/settings.ts";
import { type Access, completed, isScriptHere } from "../server-entry.ts";
import { withShellValues } from "../shell-variables.ts";
import { cautionsFor, takeUp, tryServer } from "../trial.ts";
import { type ClientServer, realFolder } from "./client-servers.ts";
import { convert } from "./convert.ts";
import { Unfit } from "./unfit.ts";

const TRIALS_AT_ONCE = 3;

export type Candidate = { from: ClientServer } & (
  | { state: "skipped"; reason: string }
  | {
      /** `present`: the config has it already. */
      state: "untried" | "present" | "added" | "needs_login";
      name: string;
      server: ServerEntry;
      notes: string[];
      tools?: number;
    }
);

const nameFor = (text: string): string =>
  text
    .replace(/[^\w-]+/g, "-")
    .replace(/^[-_]+/, "")
    .slice(0, LIMITS.mcp_server_name_chars) || "server";

const taken = (name: string): string =>
  `the config already has a server named ${name}; to replace it, first: toolward mcp remove ${name}`;

/** The config's entry may have gained settings since, such as a network, but must lack none of the client's. */
function covers(present: ServerEntry, server: ServerEntry): boolean {
  const comparable = (it: ServerEntry) => ({ ...withShellValues(it), command: basename(it.command ?? "") });
  const has: Record<string, unknown> = comparable(present);
  return (
    meanTheSame(present.args, server.args) &&
    [undefined, server.project].includes(present.project) &&
    Object.entries(comparable(server)).every(
      ([key, value]) => ["project", "network", "read_paths"].includes(key) || meanTheSame(has[key], value),
    )
  );
}

function candidateFor(from: ClientServer, servers: Servers, access: Access): Candidate {
  const notes: string[] = [];
  const server = completed(convert(from, notes), access);
  // Its client would start it in any project, and it finds its script only in this one.
  if (
    !server.project &&
    !server.cwd &&
    [server.command ?? "", ...(server.args ?? [])].map(String).some(isScriptHere)
  )
    server.project = realFolder(".");
  const faults = faultsOf(serverSchema, server).map(describeFault);
  if (faults.length > 0) throw new Unfit(faults.join("; "));
  if (from.project && !existsSync(from.project)) throw new Unfit(`its project ${from.project} is gone`);
  const plain = nameFor(from.name);
  // Projects often have servers of the same name.
  const isOfAnother =
    servers.get(plain)?.project !== undefined && servers.get(plain)?.project !== server.project;
  const name = isOfAnother ? nameFor(`${plain}-${basename(server.project ?? "all")}`) : plain;
  const present = servers.get(name);
  if (present && !covers(present, server)) throw new Unfit(taken(name));
  if (name !== from.name) notes.unshift(`was named ${from.name}`);
  servers.set(name, present ?? server);
  return { from, name, server: present ?? server, notes, state: present ? "present" : "untried" };
}

/** Starts nothing and writes nothing. */
export function planImport(found: ClientServer[], config: ConfigFile, access: Access): Candidate[] {
  const servers = config.servers();
  return found.map((from) => {
    try {
      return candidateFor(from, servers, access);
    } catch (error) {
      if (error instanceof Unfit) return { from, state: "skipped", reason: error.message };
      throw error;
    }
  });
}

async function tried(daemon: Client, candidate: Candidate): Promise<Candidate> {
  if (candidate.state !== "untried") return candidate;
  const trial = await tryServer(daemon, candidate.name, candidate.server);
  if (trial.outcome === "fails") return { from: candidate.from, state: "skipped", reason: trial.reason };
  const { server } = trial;
  const notes = [...candidate.notes, ...cautionsFor(server)];
  if (trial.outcome === "needs_login") return { ...candidate, server, notes, state: "needs_login" };
  const { tools, unknown_exclusions } = trial;
  if (unknown_exclusions) notes.push(`excludes ${unknown_exclusions.join(", ")}, which it does not have`);
  return { ...candidate, server, notes, tools, state: "added" };
}

/** Tries each, and adds those that start or only need a login. It never replaces a server. */
export async function carryOutImport(
  planned: Candidate[],
  config: ConfigFile,
  daemon: Client,
): Promise<Candidate[]> {
  const candidates = await pLimit(TRIALS_AT_ONCE).map(planned, (it) => tried(daemon, it));
  let settled = candidates;
  await config.change((servers) => {
    const names = new Set([...servers.keys(), ...candidates.filter(isNew).map(({ name }) => name)]);
    settled = candidates.map((it): Candidate => {
      const skipped = (reason: string): Candidate => ({ from: it.from, state: "skipped", reason });
      if (it.state === "present" && !names.has(it.name))
        return skipped(`it is the same as ${it.name}, which was skipped`);
      return isNew(it) && servers.has(it.name) ? skipped(taken(it.name)) : it;
    });
    return settled.filter(isNew).map(({ name, server }) => [name, server]);
  });
  const suspensionsOf = await takeUp(daemon);
  return settled.map((it) => (isNew(it) ? { ...it, notes: [...it.notes, ...suspensionsOf(it.name)] } : it));
}

const isNew = (it: Candidate): it is Candidate & { state: "added" | "needs_login" } =>
  it.state === "added" || it.state === "needs_login";
