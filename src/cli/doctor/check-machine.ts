// The checks of `toolward doctor`, which needs no daemon.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { messageOf } from "../../../runtime/base/errors.ts";
import { type Config, configSchema, loadConfig } from "../../../runtime/config/config.ts";
import type { Machine, OutsideProgram } from "../../../runtime/config/machine.ts";
import { hasRoom } from "../../../sandbox/files/disk/disk.ts";
import { appArmorRemedy, isAppArmorRefusal } from "../../daemon/apparmor.ts";
import { findBubblewrap, probeMachine } from "../../daemon/programs.ts";
import { Home } from "../../home.ts";
import { traceSettings } from "../../traces/settings.ts";
import { type DoctorCheck, outputOf } from "./check.ts";
import { comparePrograms } from "./compare-programs.ts";
import { tryTool } from "./try-tool.ts";

const check = (
  name: string,
  problem: string | undefined | false,
  fine: string,
  severity: DoctorCheck["result"] = "fail",
): DoctorCheck =>
  problem ? { name, result: severity, detail: problem } : { name, result: "ok", detail: fine };

const found = (name: string, { path, remedy }: OutsideProgram): DoctorCheck =>
  check(name, remedy, path ?? "");

export async function checkMachine(workspace: string): Promise<DoctorCheck[]> {
  const home = new Home();
  mkdirSync(home.path, { recursive: true, mode: 0o700 });
  const homePath = realpathSync(home.path);
  let config: Config = configSchema.parse({});
  let configProblem: string | undefined;
  try {
    config = loadConfig(home.file("config.yaml"));
  } catch (error) {
    configProblem = messageOf(error);
  }
  const toolTrial = tryTool();
  const bubblewrap = findBubblewrap();
  const machine = await probeMachine(homePath, config, bubblewrap);
  const missing = config.jail.read_paths.filter((path) => !existsSync(path));
  const overlayProblem = await machine.overlayProblem(realpathSync(workspace));
  return [
    check("node", undefined, process.version),
    check("home", !hasRoom(homePath) && `the disk that holds ${homePath} is nearly full`, homePath),
    check("config", configProblem, `stage: ${config.stage}`),
    await toolTrial,
    ...checkTraces(),
    found("ripgrep", machine.programs.ripgrep),
    found("bubblewrap", machine.programs.bubblewrap),
    ...(typeof machine.jail === "string"
      ? [check("jail", machine.jail, "")]
      : [
          ...(await tryJail(machine, homePath)),
          ...(await comparePrograms(machine, realpathSync(workspace))),
        ]),
    ...checkAppArmor(machine, bubblewrap),
    check(
      "jail.read_paths",
      missing.length > 0 && `${missing.join(", ")} does not exist`,
      `${config.jail.read_paths.length} more`,
      "warn",
    ),
    check(
      "overlay",
      overlayProblem && `${overlayProblem}, so commands here run on a copy`,
      "mounts on this workspace",
      config.stage === "overlay" ? "fail" : "warn",
    ),
  ];
}

/** Nothing is sent, and nothing is said unless traces are asked for. */
function checkTraces(): DoctorCheck[] {
  try {
    const settings = traceSettings();
    return settings
      ? [check("traces", undefined, `go to ${settings.url.origin}, by ${settings.protocol}`)]
      : [];
  } catch (error) {
    return [check("traces", messageOf(error), "", "warn")];
  }
}

/** `preferred` is the bubblewrap that was tried first. */
function checkAppArmor({ jail, programs }: Machine, { path }: OutsideProgram): DoctorCheck[] {
  const isRefused = typeof jail === "string" ? isAppArmorRefusal(jail) : programs.bubblewrap.path !== path;
  if (!path || !isRefused) return [];
  const detail = `${path} may not make user namespaces`;
  return [{ name: "apparmor", result: "warn", detail, remedy: appArmorRemedy(realpathSync(path)) }];
}

/** Runs commands in a real jail, to see what they can reach. */
async function tryJail(machine: Machine, home: string): Promise<DoctorCheck[]> {
  await using test = await machine.openTemporaryJail();
  const inJail = async (...argv: string[]): Promise<string> =>
    (await outputOf(test.jail, argv)).stdout.trim();
  const routes = await inJail("tail", "-n", "+2", "/proc/net/route");
  const seen = await inJail("ls", "-A", home);
  return [
    check("jail", undefined, "starts"),
    check("jail: network", routes && "a command has a route to the network", "none"),
    check("jail: home", seen && "a command can see the Toolward home", "hidden"),
  ];
}
