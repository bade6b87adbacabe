import { messageOf } from "../../runtime/base/errors.ts";
import type { Config } from "../../runtime/config/config.ts";
import { Machine, type OutsideProgram } from "../../runtime/config/machine.ts";
import { BUBBLEWRAP, RIPGREP, requireProgram } from "../launcher/programs.js";

function find(program: typeof RIPGREP): OutsideProgram {
  try {
    return { path: requireProgram(program) };
  } catch (error) {
    return { remedy: messageOf(error) };
  }
}

/** Finds or installs ripgrep and bubblewrap, and tests what the jail can do on this machine. */
export function probeMachine(home: string, config: Config): Promise<Machine> {
  const bubblewrap =
    process.platform === "linux"
      ? find(BUBBLEWRAP)
      : { remedy: "The jail needs Linux: run Toolward in a Linux virtual machine." };
  return Machine.probe(home, config, { ripgrep: find(RIPGREP), bubblewrap });
}
