import { messageOf } from "../../runtime/base/errors.ts";
import type { Config } from "../../runtime/config/config.ts";
import { Machine, type Program } from "../../runtime/config/machine.ts";
import { BUBBLEWRAP, RIPGREP, requireProgram } from "../launcher/programs.js";

function find(program: typeof RIPGREP): Program {
  try {
    return { path: requireProgram(program) };
  } catch (error) {
    return { remedy: messageOf(error) };
  }
}

/** Gets the outside programs, if they are missing, and tries what they can do here. */
export function probeMachine(home: string, config: Config): Promise<Machine> {
  const bubblewrap =
    process.platform === "linux"
      ? find(BUBBLEWRAP)
      : { remedy: "The jail needs Linux: run Toolward in a Linux virtual machine." };
  return Machine.probe(home, config, { ripgrep: find(RIPGREP), bubblewrap });
}
