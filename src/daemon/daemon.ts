// Wires the runtime to the server and the webhook. Starts the parts in order, and stops them in reverse.

import { chmodSync, existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { type Logger, pino } from "pino";
import { dispatch } from "../../runtime/api/dispatch.ts";
import { newLink } from "../../runtime/api/login-links.ts";
import { newToken, sha256 } from "../../runtime/base/ids.ts";
import { type Config, loadConfig } from "../../runtime/config/config.ts";
import { missingProfilesOf } from "../../runtime/config/tiers.ts";
import { openRuntime } from "../../runtime/open.ts";
import { updateActivityWhenQuiet } from "../../runtime/reports/activity.ts";
import { olderFormatOf, openDatabase, takeWriterLock } from "../../runtime/store/engine/database.ts";
import type { Store } from "../../runtime/store/store.ts";
import { builtInTools } from "../../runtime/tools/built-in.ts";
import { type BrokenTool, ToolRegistry } from "../../runtime/tools/registry.ts";
import { announceUpgrade, backUpBeforeMigration } from "../../runtime/upkeep/backup.ts";
import { removeFolder } from "../../sandbox/files/disk/disk.ts";
import { pipesIn } from "../../sandbox/process/pipes.ts";
import { temporaryJailsIn } from "../../sandbox/process/temporary-jail.ts";
import { type Home, writeAtomically } from "../home.ts";
import { authenticator } from "../server/access.ts";
import { AttachEndpoint } from "../server/attach.ts";
import type { Dispatch } from "../server/dispatch.ts";
import { serveJail } from "../server/jail-server.ts";
import { ModelEndpoint } from "../server/models.ts";
import { createListener } from "../server/server.ts";
import { Logins } from "../server/web/logins.ts";
import { pageLink } from "../text/page-link.ts";
import { startTraces } from "../traces/traces.ts";
import { version } from "../version.ts";
import { startConfiguredWebhook } from "./configured-webhook.ts";
import { shrinkWhenQuiet } from "./idle-memory.ts";
import { probeMachine } from "./programs.ts";

export interface DaemonOptions {
  port?: number;
  tools: string[];
}

export interface Daemon {
  url: string;
  /** Makes a one-time login link to the supervisor's page. */
  link(): Promise<string>;
  stop(): Promise<void>;
}

export async function startDaemon(home: Home, options: DaemonOptions): Promise<Daemon> {
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(lockHome(home).release);
  for (const leftover of [pipesIn(home.path), temporaryJailsIn(home.path)]) await removeFolder(leftover);
  const log = pino(
    { base: undefined, level: process.env.TOOLWARD_LOG ?? "info" },
    pino.destination(2).on("error", () => {}),
  );
  const config = loadConfig(home.file("config.yaml"));
  // The asynchronous call makes libuv start its thread pool now. Later the system may have no threads left,
  // and libuv would then abort the process.
  const homePath = await realpath(home.path);

  const format = olderFormatOf(home.file("toolward.db"));
  const backup = format && config.backup_before_upgrade && (await backUpBeforeMigration(homePath, format));
  if (backup) log.info(`Upgrading this home. As it was before, it is kept in ${backup.path}`);

  // The probe tests the jail in a child process, so the database and the tools are opened meanwhile.
  const probing = probeMachine(homePath, config);
  const db = cleanup.adopt(openDatabase(home.file("toolward.db")), (opened) => void opened.close());
  const tools = cleanup.adopt(
    new ToolRegistry(toolFolders(config, options), homePath, builtInTools()),
    (registry) => registry.close(),
  );
  const machine = await probing;
  for (const problem of [machine.jail, machine.programs.ripgrep.remedy])
    if (typeof problem === "string") log.warn(problem);
  const runtime = openRuntime({ version, home: homePath, config, db, tools, machine, log });
  const { services } = runtime;
  const { store } = services;
  const operatorHash = sha256(home.operatorToken());
  const call: Dispatch = (caller, method, params) => dispatch(services, caller, method, params);
  const authenticate = authenticator(store.sessions, operatorHash);
  const models = new ModelEndpoint(services.models);
  services.wraps.on("run", (run) =>
    serveJail({ dispatch: call, models, agentTools: services.agentTools }, run),
  );
  const server = createListener(
    { dispatch: call, audit: store.audit, log },
    authenticate,
    new Logins(store, operatorHash),
    new AttachEndpoint(services.wraps, authenticate),
    models,
    services.presence,
  );
  services.revocations.on("revoked", server.disconnect);
  cleanup.use(await startTraces(store, log));
  // Cleanup runs in reverse: the runtime stops first, so that agents are still connected as their jobs end.
  cleanup.defer(() => server.close());
  cleanup.defer(() => runtime.stop());
  const url = await server.bind(options.port ?? config.port);
  cleanup.use(await startConfiguredWebhook(services, log, pageLink(url)));
  cleanup.use(updateActivityWhenQuiet(store));
  cleanup.use(shrinkWhenQuiet((err) => log.debug({ err }, "could not give memory back")));

  await loadTools(tools, store, log);
  // A missing profile must not stop the start, because profiles are added through a running daemon. Until it is
  // added, a plan that needs it is refused.
  for (const { message } of missingProfilesOf(config, store.profiles.definitions))
    log.warn(`config: ${message}`);
  await runtime.start(Number(new URL(url).port || 80));
  await announceUpgrade(homePath, store);
  server.open();
  writeAtomically(home.file("daemon.json"), JSON.stringify({ pid: process.pid, url }));

  const running = cleanup.move();
  const link = async (): Promise<string> => pageLink(url, (await newLink(store)).code);
  return { url, link, stop: () => running.disposeAsync() };
}

/** Makes the home private, and takes the lock that allows one daemon in it. */
function lockHome(home: Home): { release(): void } {
  mkdirSync(home.path, { recursive: true, mode: 0o700 });
  chmodSync(home.path, 0o700);
  const lock = takeWriterLock(home.file("daemon.lock"));
  if (!lock) {
    const pid = home.daemon()?.pid;
    throw new Error(
      `A daemon is already running in ${home.path}${pid ? ` (pid ${pid})` : ""}. Stop it with: toolward stop`,
    );
  }
  const forgetAddress = (): void => rmSync(home.file("daemon.json"), { force: true });
  forgetAddress();
  if (!existsSync(home.file("operator.token")) || home.operatorToken() === "")
    writeAtomically(home.file("operator.token"), `${newToken()}\n`);
  return {
    release() {
      forgetAddress();
      lock.release();
    },
  };
}

function toolFolders(config: Config, options: DaemonOptions): string[] {
  return [...options.tools, ...(config.tools ?? [])].map((folder) => {
    if (!existsSync(folder)) throw new Error(`The tools folder ${resolve(folder)} does not exist.`);
    return realpathSync(folder);
  });
}

async function loadTools(tools: ToolRegistry, store: Store, log: Logger): Promise<void> {
  const broken = ({ name, message }: BrokenTool): void => {
    log.warn({ tool: name }, message);
    store.note("tool.broken", {}, { reason: message, context: { tool: name } });
  };
  await tools.start({
    broken,
    loaded: ({ manifest, version }) =>
      store.note("tool.loaded", {}, { context: { tool: manifest.name, tool_version: version } }),
    removed: (tool) => store.note("tool.removed", {}, { context: { tool } }),
    error: (err) => log.warn({ err }, "could not watch the tools"),
  });
}
