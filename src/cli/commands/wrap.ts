import { fstatSync } from "node:fs";
import type { Command } from "commander";
import { PROVIDER_VARIABLES } from "../../../runtime/agents/providers.ts";
import { quote } from "../../../runtime/base/errors.ts";
import { TERMINAL_VARIABLES, type WrapView } from "../../../runtime/protocol/wraps.ts";
import { type Client, connect } from "../../client/index.ts";
import { ALLOW_HOST, dollars } from "../arguments.ts";
import { ensureDaemon } from "../daemon-process.ts";
import { EXIT } from "../exit.ts";
import { print, remark, table } from "../output.ts";
import { asOperator } from "../query.ts";
import { asNamed } from "../workspace-paths.ts";
import { DETACH_KEY } from "../wrap/attachment.ts";
import { findProgram, NotRunnable } from "../wrap/find-program.ts";
import { follow } from "../wrap/follow.ts";
import { ALL_STREAMS, LocalTerminal } from "../wrap/local-terminal.ts";

interface WrapFlags {
  profile?: string;
  maxCost?: number;
  allowHost?: string[];
  workspace?: string;
  resume?: string;
  detach?: boolean;
}

export function addWrapCommands(program: Command): void {
  // Otherwise a flag after the command, such as --version, would be taken for Toolward's own.
  const isWrap = process.argv[2] === "wrap";
  program
    .enablePositionalOptions(isWrap)
    .command("wrap")
    .passThroughOptions(isWrap)
    .description(
      "run an agent, or any program, in a jail, with its changes staged and its model's bill capped",
    )
    .usage("[options] -- <command...>")
    .argument("<command...>", "the program and its arguments")
    .option("--profile <name>", "the automation profile")
    .option("--max-cost <usd>", "the most that it may spend", dollars)
    .option(...ALLOW_HOST)
    .option("--workspace <dir>", "the folder that it works in (default: this one)")
    .option("--resume <plan>", "go on in this open plan")
    .option("--detach", "leave it running without this terminal, and print its plan")
    .action((command: string[], flags: WrapFlags) =>
      wrap(command, flags).catch((error: unknown) => {
        if (!(error instanceof NotRunnable)) throw error;
        remark(error.message);
        process.exitCode = error.exit_code;
      }),
    );
  program
    .command("attach [plan]")
    .description(`return to a wrapped program; ${DETACH_KEY} leaves it running`)
    .action((plan: string | undefined) => asOperator((client) => attach(client, plan)));
}

async function wrap(command: string[], flags: WrapFlags): Promise<void> {
  const { resume, detach: detached } = flags;
  const flag = command.find((word) => word.startsWith("-"));
  if (flag && process.argv.at(-command.length - 1) !== "--")
    throw new NotRunnable(
      `${quote(flag)} could be Toolward's or the program's. Write: toolward wrap [FLAGS] -- COMMAND [ITS FLAGS]`,
      EXIT.bad_input,
    );
  const program = findProgram(command[0] ?? "", resume !== undefined);
  const env = takeVariables();
  const terminal = new LocalTerminal();
  const streams = detached ? [...ALL_STREAMS] : terminal.streams;
  using client = await connectOrStart();
  const { notices, seq, ...run } = await client.call("wrap.start", {
    command,
    program,
    cwd: process.cwd(),
    env,
    terminal: streams.length > 0 ? { ...terminal.size, streams } : undefined,
    joins_output: !detached && terminal.joinsOutput,
    detached,
    workspace: flags.workspace === undefined ? undefined : asNamed(flags.workspace),
    resume,
    profile: flags.profile,
    max_cost: flags.maxCost,
    allowed_hosts: flags.allowHost,
  });
  for (const notice of notices) remark(notice);
  if (!detached) return await follow(client, { run, terminal, isStarter: true, seq });
  print(run.plan);
  const input = fstatSync(0);
  if (input.isFIFO() || input.isFile())
    remark("A detached program reads from a terminal of its own, so this command's input does not reach it.");
  remark(`It is running. To return to it: toolward attach ${run.plan}`);
}

async function connectOrStart(): Promise<Client> {
  const options = { reconnect_ms: 0 };
  return connect(options).catch(() => ensureDaemon().then(() => connect(options)));
}

/** The keys leave this process's environment, so that a daemon that it starts does not inherit them. */
function takeVariables(): Record<string, string> {
  const isSent = (name: string): boolean =>
    name === "PATH" || TERMINAL_VARIABLES.test(name) || PROVIDER_VARIABLES.includes(name);
  const sent = Object.entries(process.env as Record<string, string>).filter(([name]) => isSent(name));
  for (const name of PROVIDER_VARIABLES) delete process.env[name];
  return Object.fromEntries(sent);
}

async function attach(client: Client, plan: string | undefined): Promise<void> {
  const [{ runs }, { audit }] = await Promise.all([
    client.call("wrap.list", { plan }),
    client.call("status"),
  ]);
  const run = chosenFrom(runs, plan);
  const terminal = new LocalTerminal();
  if (run.running && terminal.streams.includes("stdin"))
    remark(`Attached to ${run.plan}. To leave it running: ${DETACH_KEY}`);
  await follow(client, { run, terminal, isStarter: false, seq: audit.seq });
}

/** The one that is running, or else the newest. */
function chosenFrom(runs: WrapView[], plan: string | undefined): WrapView {
  const [first, second] = runs;
  if (!first)
    throw new Error(
      `No program has been wrapped${plan ? ` in ${plan}` : ""}. Start one with: toolward wrap --detach -- COMMAND`,
    );
  if (!second?.running) return first;
  const running = runs.filter((it) => it.running);
  const list = table(running, { plan: (it) => it.plan, command: (it) => it.command }, "");
  throw new Error(`Several wrapped programs are running. Name one: toolward attach PLAN\n${list}`);
}
