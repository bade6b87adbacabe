// The soak's one daemon, with a home, a temporary folder and a cache of its own, so that all it writes can be measured.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { stringify } from "yaml";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";
import { connect } from "../../src/client/index.ts";
import { NO_KEYS } from "../daemon/wrap/wrapping.ts";
import { HEAP_PROBE } from "../support/heap.ts";
import { NO_PROXIES } from "../support/jail-network.ts";
import { scriptedServer } from "../support/mcp.ts";
import { APIS, PROVIDER_KEY } from "../support/provider.ts";
import { LAUNCHER, ROOT, writeFiles } from "../support/system.ts";
import { tool, writeTool } from "../support/tools.ts";

export const MODEL = "soak-model";
export const PROFILE = "soak/night";
const UNDO_S = 40;
const IDLE_S = 20;
const PINO_ERROR_LEVEL = 50;

const PRELOADS = [HEAP_PROBE, join(ROOT, "test/soak/short-hours.cjs"), join(ROOT, "test/support/names.cjs")];

const TOOLS = {
  "soak.echo": tool({ cost: 0.0001, idempotent: true }),
  "soak.worker": tool({ runtime: "worker" }),
  "soak.mail": tool({ effect: "external", requires_approval: true }),
  "soak.slow": tool({ limits: { timeout_ms: 300 } }),
  "soak.digest": {
    code: `export const execute = async () => (await crypto.subtle.digest("SHA-256", new Uint8Array(1e5))).byteLength;`,
  },
};

/** Idle times and retention are short, so that things expire many times in a run. */
const configFor = ({ url, host }) => ({
  idle_activation_s: IDLE_S,
  jail: { idle_s: IDLE_S },
  undo_days: UNDO_S / 86_400,
  approval_timeout_s: IDLE_S,
  http_hosts: [host],
  webhook: { url: `${url}/webhook` },
  models: Object.fromEntries(APIS.map((api) => [api, { api, url: `${url}/model`, secret: "MODEL_KEY" }])),
  model_prices: { [MODEL]: { input: 3, output: 15 } },
  mcp_servers: {
    local: scriptedServer({ idle_s: IDLE_S }),
    remote: { url: `${url}/mcp`, idle_s: IDLE_S },
  },
});

export class SoakDaemon {
  /** Lines of its log that are errors, and any output that is no line of the log, such as Node's warnings. */
  errors = [];
  /**
   * Its limit on file locks. Linux ignores that limit, and every descendant inherits it, so it marks even an
   * orphan in another namespace.
   */
  mark = randomInt(1e9, 2e9);
  #child;

  constructor(folder, server, snapshots) {
    this.folder = folder;
    this.server = server;
    this.home = join(folder, "home");
    this.env = {
      ...process.env,
      ...NO_KEYS,
      ...NO_PROXIES,
      PATH: `${join(folder, "bin")}:${process.env.PATH}`,
      HOME: join(folder, "user"),
      TMPDIR: join(folder, "tmp"),
      XDG_CACHE_HOME: join(folder, "cache"),
      XDG_CONFIG_HOME: "",
      TOOLWARD_HOME: this.home,
      TOOLWARD_PROFILE: "",
      TOOLWARD_LOG: "info",
      OTEL_EXPORTER_OTLP_ENDPOINT: server.url,
      HEAP_FILE: join(folder, "heap"),
      HEAP_SNAPSHOTS: snapshots,
    };
  }

  async start() {
    const tools = this.#writeFiles();
    const preloads = PRELOADS.map((path) => `--require=${path}`);
    const serve = [process.execPath, ...preloads, LAUNCHER, "serve", "--port", "0", "--tools", tools];
    const options = { env: this.env, stdio: ["ignore", "pipe", "pipe"] };
    this.#child = spawn("prlimit", [`--locks=${this.mark}`, ...serve], options);
    this.pid = this.#child.pid;
    this.exited = once(this.#child, "close").then(([code, signal]) => code ?? signal);
    createInterface(this.#child.stderr).on("line", (line) => {
      if (!(Number(/^\{"level":(\d+)/.exec(line)?.[1]) < PINO_ERROR_LEVEL)) this.errors.push(line);
    });
    await Promise.race([once(this.#child.stdout.resume(), "data"), this.exited]);
    if (this.#child.exitCode !== null) throw new Error("The daemon did not start.");
    this.url = `http://${new URL(JSON.parse(readFileSync(join(this.home, "daemon.json"), "utf8")).url).host}`;
    this.operatorToken = readFileSync(join(this.home, "operator.token"), "utf8").trim();
    this.operator = await this.connect(this.operatorToken);
    await this.call("secret.set", { name: "MODEL_KEY", value: PROVIDER_KEY, hosts: [this.server.host] });
    // A worker is no sandbox.
    const profile = { name: PROFILE, extends: "auto", safety: { require_sandbox: false } };
    await this.call("automation_profile.add", { profile });
  }

  #writeFiles() {
    const { folder } = this;
    writeFiles(folder, {
      "home/config.yaml": stringify(configFor(this.server)),
      "user/.gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n",
    });
    for (const name of ["tmp", "bin", "cache/toolward"]) mkdirSync(join(folder, name), { recursive: true });
    // Programs that Toolward has downloaded before are not fetched again.
    for (const name of globSync("*", { cwd: cacheFolder(), exclude: ["compiled"] }))
      symlinkSync(cacheFolder(name), join(folder, "cache/toolward", name));
    const wrapped = readFileSync(join(import.meta.dirname, "work/wrapped-program.mjs"));
    for (const name of ["claude", "writer"])
      writeFileSync(join(folder, "bin", name), wrapped, { mode: 0o755 });
    for (const [name, spec] of Object.entries(TOOLS)) writeTool(join(folder, "tools"), name, spec);
    return join(folder, "tools");
  }

  connect(token) {
    return connect({ home: this.home, token, reconnect_ms: 0 });
  }

  /** Calls as the operator, on a connection that lasts for the whole soak. */
  call(method, params) {
    return this.operator.call(method, params);
  }

  /** Resolves with the exit code, or the signal that ended it. */
  stop() {
    this.operator?.close();
    this.#child?.kill("SIGTERM");
    return this.exited;
  }
}
