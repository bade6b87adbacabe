import { spawn } from "node:child_process";
import { constants } from "node:os";
import { NODE, requireProgram } from "./programs.js";

const RELAUNCHED = "TOOLWARD_RELAUNCHED";

/**
 * Runs `main` here if this Node is new enough; otherwise runs this command again under one that is.
 * @param {() => Promise<void>} main
 */
export async function underSupportedNode(main) {
  try {
    if (Number.parseInt(process.versions.node, 10) < NODE.oldest[0]) {
      // A version manager's shim can answer `--version` with one Node and run another.
      if (process.env[RELAUNCHED])
        throw new Error(`${process.execPath} is not ${NODE.title}: ${NODE.remedy}.`);
      return relaunch(requireProgram(NODE));
    }
    if (process.env[RELAUNCHED]) endWithLauncher();
    await main();
  } catch (error) {
    console.error(`toolward: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}

/** @param {string} node */
function relaunch(node) {
  const child = spawn(node, process.argv.slice(1), {
    stdio: ["inherit", "inherit", "inherit", "ipc"],
    env: { ...process.env, [RELAUNCHED]: "1" },
  });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("error", (error) => {
    console.error(`toolward: could not run ${node} (${error.message}): remove it, and try again.`);
    process.exit(1);
  });
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : (code ?? 1)));
}

/**
 * Ends this process when its launcher dies. A killed launcher passes on no signal, but its channel closes.
 */
function endWithLauncher() {
  delete process.env[RELAUNCHED];
  process.once("disconnect", () => process.kill(process.pid, "SIGTERM"));
  process.channel?.unref();
}
