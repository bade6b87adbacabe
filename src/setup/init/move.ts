// Moves a client's servers behind the gate. Each is in the config, and has listed its tools there, before it
// leaves the client's file: whichever step fails, it is in one of the two.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "../../../runtime/base/errors.ts";
import type { Client } from "../../client/index.ts";
import { meanTheSame, parseSettings, withSetting } from "../files/settings.ts";
import { valueAt } from "../files/splice.ts";
import { type ClientServer, realFolder, serversIn } from "../import/client-servers.ts";
import { isToolward } from "../import/convert.ts";
import type { Candidate } from "../import/import.ts";
import type { FileChange } from "../preview.ts";
import { variablesOf } from "../shell-variables.ts";
import type { ClientSetup } from "./clients.ts";
import { GATE_NAME, merged } from "./setup-changes.ts";

/** The servers that the client starts in this project, the project's own first, and why a file cannot be read. */
export function serversOf(client: ClientSetup): { found: ClientServer[]; faults: string[] } {
  const files = [...client.otherFiles(), client.file()].filter(existsSync).map((file) => resolve(file));
  const faults: string[] = [];
  const all = [...new Set(files)].flatMap((file) => {
    try {
      return serversIn(file) ?? [];
    } catch (error) {
      faults.push(messageOf(error));
      return [];
    }
  });
  const others = all.filter(({ entry }) => !isToolward(Object(entry)));
  const found = [realFolder("."), undefined].flatMap((folder) =>
    others.filter((it) => it.project === folder),
  );
  return { found, faults };
}

/** One that the client starts in every project stays in its file, unless all of those now get it from Toolward. */
export const mayLeave = (client: ClientSetup, it: Candidate): boolean =>
  it.state !== "skipped" &&
  (it.from.project !== undefined || (it.from.file === resolve(client.file()) && !it.server.project));

/** Takes these out of the client's files. An entry that has changed since it was read stays. */
export function departures(client: ClientSetup, gated: Candidate[]): FileChange[] {
  const leaving = gated.filter((it) => mayLeave(client, it)).map(({ from }) => from);
  const variables = gated.flatMap((it) => (it.state === "skipped" ? [] : variablesOf(it.server)));
  const passedOn = (variables.length > 0 && client.passOn?.([...new Set(variables)])) || {};
  const gateFile = resolve(client.file());
  const without = (text: string, { file, path, entry }: ClientServer): string =>
    meanTheSame(valueAt(parseSettings(file, text), path), entry)
      ? withSetting(file, text, path, undefined)
      : text;
  return [...new Set([gateFile, ...leaving.map(({ file }) => file)])].map((file) => ({
    file,
    edit: (text) =>
      leaving
        .filter((it) => it.file === file)
        .reduce(
          without,
          file === gateFile ? merged(file, text, [client.section, GATE_NAME], passedOn) : text,
        ),
  }));
}

/** Asks how each does in the config, where one that was there before has not been tried. */
export async function confirmed(daemon: Client, candidates: Candidate[]): Promise<Candidate[]> {
  const { servers } = await daemon.call("mcp.list");
  return candidates.map((it) => {
    if (it.state === "skipped") return it;
    const { state, tools = 0, problem } = servers.find(({ name }) => name === it.name) ?? {};
    if (state === "needs_login") return { ...it, state };
    if (tools > 0 && (state === "running" || state === "stopped")) return { ...it, state: "added", tools };
    const reason = `the config has it as ${it.name}, where it does not start: ${problem ?? "it has listed no tools"}`;
    return { from: it.from, state: "skipped", reason };
  });
}
