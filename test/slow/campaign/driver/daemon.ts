// The daemon under test: one home, and one process after another.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CLI_ARGS, writeFiles } from "../../../support/system.ts";
import { childrenOf } from "./leftovers.ts";

const ERROR_LINE = /^\{"level":[56]0\b/;
const LAST_LINES = 20;

/** A time zone in which it is about noon, so that no run crosses the midnight that resets the daily cap. */
function noonZone() {
  const hoursWest = new Date().getUTCHours() - 12;
  return `Etc/GMT${hoursWest < 0 ? "" : "+"}${hoursWest}`;
}

export class Daemon {
  isReady = false;
  /** The pids of the children that the killed daemons had. */
  orphans = [];
  /** Rejects if a daemon exits without being stopped or killed. */
  failure;
  /** Emits each `line` that a daemon logs. */
  log = new EventEmitter();
  #fail;
  #address = Promise.withResolvers();
  #child;
  #exited;
  #env;
  #isRetired = false;

  constructor(folder) {
    this.home = join(folder, "home");
    this.tools = join(folder, "tools");
    this.#env = { ...process.env, TOOLWARD_HOME: this.home, TOOLWARD_PROFILE: "", TZ: noonZone() };
    ({ promise: this.failure, reject: this.#fail } = Promise.withResolvers());
  }

  get operatorToken() {
    return readFileSync(join(this.home, "operator.token"), "utf8").trim();
  }

  /** Resolves with the address once a daemon is ready. */
  address() {
    return this.#address.promise;
  }

  /**
   * Resolves once the daemon is ready, and never if it is killed first.
   * Errors that it logs are added to `errors`.
   */
  async start(config, errors) {
    if (this.#isRetired) throw new Error("the campaign is over");
    writeFiles(this.home, { "config.yaml": JSON.stringify(config) });
    const args = [...CLI_ARGS, "serve", "--port", "0", "--tools", this.tools];
    const child = spawn(process.execPath, args, { env: this.#env, stdio: ["ignore", "pipe", "pipe"] });
    this.#child = child;
    this.#exited = once(child, "exit");
    let lastLines = [];
    createInterface(child.stderr).on("line", (line) => {
      lastLines = [...lastLines, line].slice(-LAST_LINES);
      this.log.emit("line", line);
      if (ERROR_LINE.test(line)) errors.push(line);
    });
    child.on("close", (code, signal) => {
      const how = `${signal ?? code}:\n${lastLines.join("\n")}`;
      if (!child.killed) this.#fail(new Error(`the daemon ended by itself, with ${how}`));
    });
    await once(child.stdout, "data");
    if (child.killed) return;
    this.isReady = true;
    this.#address.resolve(JSON.parse(readFileSync(join(this.home, "daemon.json"), "utf8")).url);
  }

  /**
   * Stops the daemon. The signal is sent synchronously, so that a kill lands at the moment it was aimed at.
   */
  async end(signal = "SIGKILL") {
    if (signal === "SIGKILL") this.orphans.push(...childrenOf(this.#child?.pid));
    this.#child?.kill(signal);
    if (this.isReady) this.#address = Promise.withResolvers();
    this.isReady = false;
    await this.#exited;
  }

  /** Stops the daemon and forbids further starts, which a round that was cut short may still attempt. */
  async retire() {
    this.#isRetired = true;
    await this.end();
  }
}
