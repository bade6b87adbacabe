// Runs a page of the manual as a reader would: in one terminal, with a scratch folder and Toolward home.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, globSync, mkdirSync, openSync, readFileSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { connect } from "../../src/client/index.ts";
import { Home } from "../../src/home.ts";
import { until } from "./daemon.ts";
import { isAlive, LAUNCHER, ROOT, scratch, writeFiles } from "./system.ts";

/** The manual's placeholders. Each is replaced by the latest match that the terminal has shown. */
const PLACEHOLDERS = {
  APPROVAL: "apr_[0-9a-z]{12}",
  CHECKPOINT: "chk_[0-9a-z]+",
  GRANT: "grt_[0-9a-z]{12}",
  HASH: "[0-9a-f]{64}",
  PLAN: "pln_[0-9a-z]{12}",
  SESSION: "ses_[0-9a-z]{12}",
  TOKEN: "tw_[0-9A-Za-z_-]{43}",
};
const PLACEHOLDER = new RegExp(`(?<=[ =])(${Object.keys(PLACEHOLDERS).join("|")})(?=\\s|$)`, "g");

/** The default home, under the simulated reader's `~`, so that a page may name it. */
const USUAL_HOME = ".local/state/toolward";

export class Reader {
  #root = scratch({ [`${USUAL_HOME}/config.yaml`]: "port: 0\n", "work/.keep": "", screen: "", state: "" });
  #home = new Home(join(this.#root, USUAL_HOME));
  cwd = join(this.#root, "work");

  constructor() {
    for (const [link, target] of [
      ["bin/toolward", LAUNCHER],
      ["node_modules/toolward", ROOT],
    ]) {
      mkdirSync(dirname(join(this.#root, link)));
      symlinkSync(target, join(this.#root, link));
    }
    onTestFinished(() => this.stopDaemons());
  }

  save(files) {
    writeFiles(this.cwd, files);
  }

  /**
   * Runs a script and returns its output. A failing command fails it.
   * Exports, aliases and the folder carry over.
   */
  async shell(script, stdin = "") {
    const [screen, state, file] = ["screen", "state", "script"].map((name) => join(this.#root, name));
    const filled = script.replace(
      PLACEHOLDER,
      (name) => `"$(grep -oE '${PLACEHOLDERS[name]}' '${screen}' | tail -n 1)"`,
    );
    writeFiles(this.#root, {
      script: `. '${state}'\n${filled}\n{ export -p; alias; echo "#$PWD"; } > '${state}'`,
    });
    const before = readFileSync(screen).length;
    const output = openSync(screen, "a");
    const child = spawn("bash", ["-e", "-o", "pipefail", "-O", "expand_aliases", file], {
      cwd: this.cwd,
      env: this.#env,
      stdio: ["pipe", output, output],
    });
    closeSync(output);
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.on("error", () => {}).end(stdin);
    const [code] = await once(child, "exit");
    const printed = readFileSync(screen).subarray(before).toString();
    expect(code, `${script}\n\nprinted:\n${printed}`).toBe(0);
    this.cwd = readFileSync(state, "utf8").trimEnd().split("\n#").at(-1);
    return printed;
  }

  /** Calls as the operator. */
  async call(method, params) {
    using client = await connect({ home: this.#home.path });
    return await client.call(method, params);
  }

  get hasDaemon() {
    return this.#home.daemon() !== undefined;
  }

  async ensureDaemon() {
    const tools = existsSync(join(this.cwd, "my-tools")) ? "--tools my-tools" : "";
    if (!this.hasDaemon) await this.shell(`toolward start ${tools}`);
  }

  /** Waits for running jobs to end, as they would before a person typed the next command. */
  async letJobsEnd() {
    await until(async () => {
      const { jobs } = await this.call("status");
      return jobs.running + jobs.queued === 0;
    });
  }

  /** Stops every daemon that the page started, in whichever home. */
  async stopDaemons() {
    const exclude = (path) => path.endsWith("node_modules");
    const others = globSync("**/daemon.json", { cwd: this.#root, exclude }).map((file) => dirname(file));
    for (const home of [USUAL_HOME, ...others]) {
      const pid = new Home(join(this.#root, home)).daemon()?.pid;
      if (pid) process.kill(pid, "SIGTERM");
      if (pid) await until(() => !isAlive(pid));
    }
  }

  get #env() {
    const { TOOLWARD_TOKEN: _, ...env } = process.env;
    return {
      ...env,
      PATH: [join(this.#root, "bin"), dirname(process.execPath), env.PATH].join(delimiter),
      HOME: this.#root,
      XDG_CACHE_HOME: env.XDG_CACHE_HOME || join(homedir(), ".cache"),
      TOOLWARD_HOME: this.#home.path,
      TOOLWARD_PROFILE: "",
      BROWSER: "true",
      NO_COLOR: "1",
    };
  }
}
