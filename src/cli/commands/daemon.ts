import { flushCompileCache } from "node:module";
import type { Command } from "commander";
import type { Result } from "../../client/index.ts";
import { Home } from "../../home.ts";
import { counted } from "../../text/counted.ts";
import { portNumber, repeated } from "../arguments.ts";
import { launch, runningPid, stopDaemon } from "../daemon-process.ts";
import { warningsOf, warningsOfStart } from "../daemon-warnings.ts";
import { fail } from "../exit.ts";
import { remarkOnOtherVersion } from "../other-version.ts";
import { details, money, print, remark } from "../output.ts";
import { ask, asOperator, type JsonFlag, query } from "../query.ts";

interface ServeFlags {
  port?: number;
  tools?: string[];
  link?: boolean;
}

function serving(command: Command): Command {
  return command
    .option("--port <n>", "the loopback port; 0 takes any free one", portNumber)
    .option("--tools <dir>", "a folder of tools; may be given more than once", repeated);
}

export function addDaemonCommands(program: Command): void {
  serving(program.command("serve").description("run the daemon in the foreground"))
    .option("--link", "print a one-time link to the page, also when the output is no terminal")
    .action(serve);
  serving(program.command("start").description("run the daemon in the background")).action(start);
  program
    .command("stop")
    .description("let running jobs finish, and stop the daemon")
    .action(async () => print((await stopDaemon()) ? "Stopped." : "The daemon is not running."));
  query(program, "status", "show counts, spend and hosts").action((flags: JsonFlag) =>
    ask("status", {}, flags, renderStatus),
  );
  query(program, "pause", "start no more jobs, in any plan").action((flags: JsonFlag) =>
    ask(
      "daemon.pause",
      {},
      flags,
      ({ jobs }) => `Paused. New jobs will queue; ${jobs.running} still running.`,
    ),
  );
  query(program, "resume", "let queued jobs start again").action((flags: JsonFlag) =>
    ask("daemon.resume", {}, flags, () => "Resumed."),
  );
}

async function serve({ port, tools = [], link = process.stdout.isTTY }: ServeFlags): Promise<void> {
  // The handlers are set before the start and never removed, so that a second signal cannot kill the daemon
  // while its jobs finish.
  const stopRequested = new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, resolve);
  });
  // The daemon must keep running if whoever started it closes its output.
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners("error").on("error", () => {});
  const home = new Home();
  const { startDaemon } = await import("../../daemon/daemon.ts");
  const daemon = await startDaemon(home, { port, tools }).catch((error: unknown) => {
    fail(error);
    // A part that has already started would keep this process alive, with its stop signals ignored.
    process.exit();
  });
  print(`Toolward is listening on ${daemon.url} (home: ${home.path})`);
  // By default the login link is printed only to a terminal, since others might read a log.
  if (link) print(`Supervise it at ${await daemon.link()} (works once; for another: toolward ui)`);
  // Node writes the compile cache only at a clean exit, and a start after a crash should be quick too.
  flushCompileCache();
  await stopRequested;
  await daemon.stop();
  process.exit();
}

async function start({ port, tools = [] }: ServeFlags): Promise<void> {
  const home = new Home();
  const flags = [
    ...(port === undefined ? [] : ["--port", `${port}`]),
    ...tools.flatMap((folder) => ["--tools", folder]),
  ];
  // A running daemon may have other flags. So with flags, `serve` is run anyway and reports the conflict.
  if (flags.length === 0 && (await runningPid())) {
    print(`Toolward is already running on ${home.daemon()?.url}`);
    return remarkOnOtherVersion();
  }
  const pid = await launch(home, flags);
  print(`Toolward is listening on ${home.daemon()?.url} (pid ${pid}, log: ${home.file("daemon.log")})`);
  for (const warning of await asOperator(warningsOfStart)) remark(warning);
}

function duration(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function renderStatus({ jobs, spend, sessions, tools, hosts, ...status }: Result<"status">): string {
  const counts = Object.entries(jobs).filter(([, count]) => count > 0);
  const dailyCap = spend.max_daily_cost === null ? "" : ` of ${money(spend.max_daily_cost)}`;
  const summary = details({
    daemon: `${status.paused ? "PAUSED" : "running"}, version ${status.version}, pid ${status.pid}, up ${duration(status.uptime_s)}`,
    sessions: `${sessions.active} active${sessions.breaker_open ? `, ${sessions.breaker_open} stopped by the breaker` : ""}`,
    plans: `${status.plans.open} open`,
    jobs: counts.map(([state, count]) => `${count} ${state.replace("_", " ")}`).join(", ") || "none",
    approvals: `${status.approvals.pending} pending`,
    spend: `${money(spend.today)}${dailyCap} today, ${money(spend.total)} in all, ${money(spend.held)} held`,
    tools: `${tools.loaded} loaded${tools.broken ? `, ${tools.broken} broken (see: toolward tool list)` : ""}`,
    hosts: `${hosts.length}, using ${hosts.reduce((sum, host) => sum + host.rss_mb, 0)} MB`,
    audit: `${counted(status.audit.seq, "event")}, head ${status.audit.hash}`,
  });
  return [summary, ...warningsOf(status)].join("\n\n");
}
