import { RequestError } from "../../../../runtime/base/errors.ts";
import type { Client } from "../../../client/index.ts";
import { Home } from "../../../home.ts";
import { type Added, addServer, checkNewServer, serverNamed } from "../../../setup/add.ts";
import { ConfigFile, type ServerChanges } from "../../../setup/config-file.ts";
import { editableText } from "../../../setup/files/user-file.ts";
import { realFolder, serversIn } from "../../../setup/import/client-servers.ts";
import { carryOutImport, planImport } from "../../../setup/import/import.ts";
import { importedOf, loginHint, renderCandidate, reportLines } from "../../../setup/import/report.ts";
import { configChange } from "../../../setup/preview.ts";
import { counted } from "../../../text/counted.ts";
import { ensureDaemon } from "../../daemon-process.ts";
import { remark } from "../../output.ts";
import { asOperator, type JsonFlag, present } from "../../query.ts";
import { showChanges } from "./dialogue.ts";
import { type AccessFlags, type AddFlags, accessFrom, serverOf } from "./server-flags.ts";

export async function withDaemon<Value>(work: (daemon: Client) => Promise<Value>): Promise<Value> {
  if (!new Home().daemon()) remark("Starting the daemon.");
  await ensureDaemon();
  return asOperator(work);
}

async function reloadIfRunning(): Promise<void> {
  if (new Home().daemon()) await asOperator((daemon) => daemon.call("config.reload"));
}

function renderAdded({ name, tools, needs_login, notes }: Added): string {
  if (needs_login) return reportLines("login", loginHint(name), notes);
  if (tools === null)
    return reportLines("untried", `${name} is in the config. To see if it starts: toolward mcp list`, notes);
  return reportLines("added", `${name}: ${counted(tools, "tool")}`, notes);
}

export async function add(name: string, words: string[], flags: AddFlags): Promise<void> {
  const config = new ConfigFile(new Home());
  const server = serverOf(words, flags);
  checkNewServer(config, name, server);
  const added = await (flags.try
    ? withDaemon((daemon) => addServer(config, name, server, daemon))
    : addServer(config, name, server));
  if (!flags.try) await reloadIfRunning();
  present(added, flags, renderAdded);
}

export async function remove(name: string, flags: JsonFlag): Promise<void> {
  const config = new ConfigFile(new Home());
  const { url } = serverNamed(config.servers(), name);
  const removal: ServerChanges = [[name, undefined]];
  // A removal that would be refused must not cost the login.
  config.textWith(editableText(config.path), removal);
  // The login goes first: once the server is gone, nothing would show that it is left.
  const logout =
    url === undefined ? undefined : await withDaemon((daemon) => daemon.call("mcp.logout", { name }));
  await config.change(() => removal);
  await reloadIfRunning();
  present({ removed: name, logged_out: logout?.removed ?? false }, flags, ({ logged_out }) =>
    logged_out ? `Removed ${name} and its login.` : `Removed ${name}.`,
  );
}

export async function importFile(file: string, flags: AccessFlags & { dryRun?: boolean }): Promise<void> {
  const config = new ConfigFile(new Home());
  const access = accessFrom(flags);
  const found = serversIn(file);
  if (!found)
    throw new RequestError(
      "invalid_params",
      `${file}: has no "mcpServers", "servers" or "mcp_servers" object`,
    );
  const { project } = flags;
  // A server that the file itself lists under a project is not given to another.
  const placed = found.map((it) =>
    project === undefined || (project && it.path[0] === "projects")
      ? it
      : { ...it, project: project ? realFolder(project) : undefined },
  );
  const planned = planImport(placed, config, { ...access, copy_env: access.copy_env && !flags.dryRun });
  const hasWork = planned.some(({ state }) => state === "untried");
  if (flags.dryRun && !flags.json) showChanges([configChange(config, planned)]);
  const candidates =
    hasWork && !flags.dryRun
      ? await withDaemon((daemon) => carryOutImport(planned, config, daemon))
      : planned;
  present(importedOf(candidates), flags, ({ added, needs_login }) =>
    [
      ...candidates.map(renderCandidate),
      ...(added.length + needs_login.length === 0 ? ["Nothing was added."] : []),
    ].join("\n"),
  );
}
