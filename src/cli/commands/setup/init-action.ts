import { BUILT_IN_PROFILES } from "../../../../runtime/policy/built-in-profiles.ts";
import { Home } from "../../../home.ts";
import { ConfigFile } from "../../../setup/config-file.ts";
import { updateFile } from "../../../setup/files/user-file.ts";
import { type Candidate, carryOutImport, planImport } from "../../../setup/import/import.ts";
import { loginHint, reportLines } from "../../../setup/import/report.ts";
import { CLIENT_SETUPS, type ClientSetup } from "../../../setup/init/clients.ts";
import { confirmed, departures, mayLeave, serversOf } from "../../../setup/init/move.ts";
import { changedOwnFiles, setupChanges } from "../../../setup/init/setup-changes.ts";
import { configChange, type FileChange } from "../../../setup/preview.ts";
import { counted } from "../../../text/counted.ts";
import { visibleLine } from "../../../text/visible.ts";
import { EXIT } from "../../exit.ts";
import { print, remark } from "../../output.ts";
import { confirm, showChanges } from "./dialogue.ts";
import { withDaemon } from "./server-actions.ts";

export interface InitFlags {
  profile?: string;
  maxCost?: number;
  allowHost?: string[];
  yes?: boolean;
  keepServers?: boolean;
  copyEnv?: boolean;
}

async function agrees({ yes }: InitFlags, question: string): Promise<boolean> {
  if (yes) return true;
  if (process.stdin.isTTY) return confirm(question);
  remark("There is no terminal in which to ask. To make these changes, add --yes.");
  return false;
}

async function write(changes: FileChange[]): Promise<void> {
  for (const { file, edit } of changes) await updateFile(new Home(), file, edit);
}

function renderMove(client: ClientSetup, it: Candidate): string {
  const stays = `${it.from.name} stays in ${it.from.file}, outside the gate`;
  if (it.state === "skipped") return reportLines("stays", stays, [it.reason]);
  if (it.state === "needs_login")
    return reportLines("stays", stays, [`${loginHint(it.name)}, and then init again`]);
  if (it.state !== "added")
    return reportLines(
      "stays",
      stays,
      it.state === "present" ? [`the config has it too, as ${it.name}`] : [],
    );
  const gated = `${it.name}: ${counted(it.tools ?? 0, "tool")}`;
  return mayLeave(client, it)
    ? reportLines("moved", gated, it.notes)
    : reportLines("copied", gated, [`${stays}, for your other projects`, ...it.notes]);
}

async function offerMove(client: ClientSetup, flags: InitFlags): Promise<void> {
  const { found, faults } = serversOf(client);
  for (const fault of faults) remark(`Its servers stay outside the gate: ${fault}`);
  if (found.length === 0) return;
  const config = new ConfigFile(new Home());
  // What is shown names variables, and never has their values.
  let candidates = planImport(found, config, {});
  const offered = candidates.filter(({ state }) => state !== "skipped");
  const question = `Start ${offered.map(({ from }) => from.name).join(", ")} behind the gate, and move those that work?`;
  if (!flags.keepServers && offered.length > 0)
    print("Behind the gate, a server offers its tools, and not its prompts or resources.\n");
  if (
    !flags.keepServers &&
    showChanges([configChange(config, offered), ...departures(client, offered)]) &&
    (await agrees(flags, question))
  ) {
    const planned = planImport(found, config, { copy_env: flags.copyEnv });
    candidates = await withDaemon(async (daemon) =>
      confirmed(daemon, await carryOutImport(planned, config, daemon)),
    );
    await write(
      departures(
        client,
        candidates.filter(({ state }) => state === "added"),
      ),
    );
  }
  print(candidates.map((it) => renderMove(client, it)).join("\n"));
  if (candidates.some((it) => it.state === "skipped" && /--(network|read-path|project)/.test(it.reason)))
    print("Give --network, --read-path or --project to toolward mcp import FILE, and then run init again.");
}

export async function init(name: keyof typeof CLIENT_SETUPS, flags: InitFlags): Promise<void> {
  const client: ClientSetup = CLIENT_SETUPS[name];
  const { profile, maxCost: max_cost, allowHost: hosts } = flags;
  // A client shows little of why a server did not start, so a bad config or profile is refused here.
  new ConfigFile(new Home()).servers();
  if (profile !== undefined && !BUILT_IN_PROFILES.has(profile))
    await withDaemon((daemon) => daemon.call("automation_profile.show", { name: profile }));
  const changes = setupChanges(client, ".", { profile, max_cost, hosts });
  const isNew = showChanges(changes);
  if (isNew && !(await agrees(flags, `Set up ${client.title} with these changes?`))) {
    process.exitCode = EXIT.failed;
    const names = flags.keepServers ? [] : serversOf(client).found.map((it) => it.name);
    if (names.length > 0)
      print(visibleLine(`The next step would be to move behind the gate: ${names.join(", ")}`));
    return remark("Nothing was changed.");
  }
  if (isNew) await write(changes);
  print(`${client.title} is ${isNew ? "now" : "already"} set up.\n`);
  for (const file of changedOwnFiles(client))
    remark(
      `${file} is not as init writes it, and is left so. It may let ${client.title} keep more of its tools.`,
    );
  await offerMove(client, flags);
  const advice = [
    client.command && `For a run that nobody watches:\n  ${client.command}`,
    client.outside,
    process.env.TOOLWARD_HOME &&
      `Start ${client.title} with this TOOLWARD_HOME, or it will use another daemon.`,
  ];
  print(`\n${advice.filter(Boolean).join("\n")}`);
}
