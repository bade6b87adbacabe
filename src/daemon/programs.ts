import { realpathSync } from "node:fs";
import { messageOf } from "../../runtime/base/errors.ts";
import type { Config } from "../../runtime/config/config.ts";
import { Machine, type OutsideProgram } from "../../runtime/config/machine.ts";
import { BUBBLEWRAP, findOnPath, RIPGREP, requireProgram } from "../launcher/programs.js";
import { isAppArmorRefusal } from "./apparmor.ts";

function find(program: typeof RIPGREP): OutsideProgram {
  try {
    return { path: requireProgram(program) };
  } catch (error) {
    return { remedy: messageOf(error) };
  }
}

export function findBubblewrap(): OutsideProgram {
  return process.platform === "linux"
    ? find(BUBBLEWRAP)
    : { remedy: "The jail needs Linux: run Toolward in a Linux virtual machine." };
}

/** Finds or installs ripgrep and bubblewrap, and tests what the jail can do on this machine. */
export async function probeMachine(
  home: string,
  config: Config,
  bubblewrap = findBubblewrap(),
): Promise<Machine> {
  const ripgrep = find(RIPGREP);
  const first = await Machine.probe(home, config, { ripgrep, bubblewrap });
  if (!bubblewrap.path || typeof first.jail !== "string" || !isAppArmorRefusal(first.jail)) return first;
  // AppArmor allows a program by its path, so the system's bubblewrap may run where another may not.
  const tried = [realpathSync(bubblewrap.path)];
  for (let path = findOnPath(BUBBLEWRAP, tried); path; path = findOnPath(BUBBLEWRAP, tried)) {
    const machine = await Machine.probe(home, config, { ripgrep, bubblewrap: { path } });
    if (typeof machine.jail !== "string") return machine;
    tried.push(realpathSync(path));
  }
  return first;
}
