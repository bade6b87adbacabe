// The checks of `toolward doctor`, which needs no daemon.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { messageOf } from "../../runtime/base/errors.ts";
import { type Config, configSchema, loadConfig } from "../../runtime/config/config.ts";
import type { Machine, OutsideProgram } from "../../runtime/config/machine.ts";
import { hasRoom } from "../../sandbox/files/disk/disk.ts";
import { runCommand } from "../../sandbox/process/command.ts";
import { probeMachine } from "../daemon/programs.ts";
import { Home } from "../home.ts";

export interface DoctorCheck {
  name: string;
  result: "ok" | "warn" | "fail";
  detail: string;
}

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
  const machine = await probeMachine(homePath, config);
  const missing = config.jail.read_paths.filter((path) => !existsSync(path));
  const overlayProblem = await machine.overlayProblem(realpathSync(workspace));
  return [
    check("node", undefined, process.version),
    check("home", !hasRoom(homePath) && `the disk that holds ${homePath} is nearly full`, homePath),
    check("config", configProblem, `stage: ${config.stage}`),
    found("ripgrep", machine.programs.ripgrep),
    found("bubblewrap", machine.programs.bubblewrap),
    ...(typeof machine.jail === "string"
      ? [check("jail", machine.jail, "")]
      : await tryJail(machine, homePath)),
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

/** Runs commands in a real jail, to see what they can reach. */
async function tryJail(machine: Machine, home: string): Promise<DoctorCheck[]> {
  await using test = await machine.openTemporaryJail();
  const inJail = async (script: string): Promise<string> => {
    const limits = {
      timeout_ms: 10_000,
      memory_mb: 256,
      session: "doctor",
      signal: new AbortController().signal,
    };
    const argv = ["/bin/sh", "-c", script, home];
    const { stdout } = await runCommand(test.jail, {
      argv,
      confinement: {},
      cwd: ".",
      env: {},
      stdin: "",
      onOutput() {},
      ...limits,
    });
    return stdout.trim().replaceAll("\n", " ");
  };
  const routes = await inJail("tail -n +2 /proc/net/route");
  const seen = await inJail('ls -A "$0"');
  const toolchains = await inJail(
    "for it in bash git node python3 cc make cargo go java; do command -v $it >/dev/null && echo $it; done",
  );
  return [
    check("jail", undefined, "starts"),
    check("jail: network", routes && "a command has a route to the network", "none"),
    check("jail: home", seen && "a command can see the Toolward home", "hidden"),
    check(
      "jail: programs",
      !toolchains.includes("git") &&
        `git is not among them (${toolchains}); add its folder to jail.read_paths`,
      toolchains,
      "warn",
    ),
  ];
}
