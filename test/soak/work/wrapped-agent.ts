// An agent that runs whole under `toolward wrap`, on a terminal.
import { spawn } from "@lydell/node-pty";
import { until } from "../../support/daemon.ts";
import { LAUNCHER } from "../../support/system.ts";
import { MODEL, PROFILE } from "../daemon.ts";
import { Agent, PLAN_ENDS } from "./agent.ts";

const SHOWN_CHARS = 2000;

export class WrappedAgent extends Agent {
  async workInSession() {
    const { daemon, random, tally } = this;
    const [label, turns, losesTerminal] = [`${random.tag()}.`, random.int(3, 15), random.chance(0.3)];
    const program = [random.pick(["claude", "writer"]), MODEL, `${turns}`, `${this.gap_ms}`, label];
    const options = { cwd: this.workspace, env: daemon.env, name: "xterm-256color", cols: 100, rows: 30 };
    const terminal = spawn(
      process.execPath,
      [LAUNCHER, "wrap", "--profile", PROFILE, "--", ...program],
      options,
    );
    let screen = "";
    terminal.onData((text) => {
      screen = (screen + text).slice(-SHOWN_CHARS);
      if (text.includes("turn 1 is done")) terminal.resize(120, 40);
      if (losesTerminal && text.includes("turn 2 is done")) terminal.kill("SIGKILL");
    });
    const { exitCode, signal } = await new Promise((resolve) => terminal.onExit(resolve));
    if (exitCode !== 0) throw new Error(`toolward wrap ended with ${exitCode}: ${screen}`);
    tally.note(signal ? "Wrapped runs that lose their terminal" : "Wrapped runs");
    const { plan } = await until(async () => {
      const { runs } = await daemon.call("wrap.list", { limit: 20 });
      return runs.find(({ command, running }) => command.includes(label) && !running);
    });
    await this.think();
    await this.doOneOf(PLAN_ENDS, { plan });
  }
}
