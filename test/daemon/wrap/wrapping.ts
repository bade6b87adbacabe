import { spawn } from "node:child_process";
import { once } from "node:events";
import { spawn as spawnInTerminal } from "@lydell/node-pty";
import { expect, onTestFinished } from "vitest";
import { PROVIDER_VARIABLES } from "../../../runtime/agents/providers.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { CLI_ARGS, scratch } from "../../support/system.ts";

export const TOOLWARD = [process.execPath, ...CLI_ARGS].map((word) => `'${word}'`).join(" ");
export const NO_KEYS = Object.fromEntries(PROVIDER_VARIABLES.map((name) => [name, ""]));

const untilIn = (read, text) =>
  until(() => read().includes(text)).catch(() => expect(read()).toContain(text));

/** A daemon and a workspace, with the ways to run the command line there. */
export async function startWrapping(files = {}, { env = {}, ...options } = {}) {
  const workspace = scratch(files);
  const daemon = await startDaemon({ ...options, env: { ...NO_KEYS, ...env } });
  const place = { cwd: workspace, env: daemon.env };
  const newestRun = async () => (await daemon.call("wrap.list")).runs[0];
  return {
    daemon,
    workspace,
    newestRun,
    /** Runs `toolward wrap` to its end, on pipes. */
    wrap: (args, more = {}) => daemon.cli(["wrap", ...args], { cwd: workspace, ...more }),
    changes: async (id) =>
      (await daemon.call("plan.diff", { id })).files.map(({ path, change }) => `${change} ${path}`),

    /** Wraps a script that goes on running, and resolves when it has printed `ready`. */
    async running(script, flags = [], more = {}) {
      const args = [...CLI_ARGS, "wrap", ...flags, "--", "bash", "-c", script];
      const child = spawn(process.execPath, args, { ...place, env: { ...place.env, ...more } });
      onTestFinished(() => void child.kill("SIGKILL"));
      const printed = { stdout: "", stderr: "" };
      for (const stream of ["stdout", "stderr"])
        child[stream].on("data", (chunk) => {
          printed[stream] += chunk;
        });
      const ended = once(child, "close").then(([code]) => ({ code, ...printed }));
      await untilIn(() => printed.stdout + printed.stderr, "ready");
      return { child, printed, ended, ...(await newestRun()) };
    },

    /** Runs a line of bash in a terminal of 100 columns and 30 rows. */
    inTerminal(line) {
      const options = { ...place, name: "xterm-256color", cols: 100, rows: 30 };
      const terminal = spawnInTerminal("bash", ["-c", line], options);
      onTestFinished(() => terminal.kill("SIGKILL"));
      let [screen, seen] = ["", 0];
      terminal.onData((text) => {
        screen += text;
      });
      return Object.assign(terminal, {
        /** Waits for text after that of the last wait, and returns all up to it. */
        async shows(text) {
          await untilIn(() => screen.slice(seen), text);
          const from = seen;
          seen = screen.indexOf(text, from) + text.length;
          return screen.slice(from, seen);
        },
      });
    },
  };
}
