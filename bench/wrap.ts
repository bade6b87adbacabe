// Times a scripted run of real clients, from the command to its exit, wrapped against bare.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { CLIENTS } from "../test/clients/clients.ts";
import { setup as installClients, PROJECT_PACKAGES } from "../test/clients/install.ts";
import { startModel } from "../test/clients/scripted-model.ts";
import { WRAPPED_CLIENTS } from "../test/clients/wrapped-clients.ts";
import { type Daemon, LAUNCHER, scratchFolder, startDaemon } from "./daemon.ts";
import { compare, figure, ratio, setUp, timed } from "./measure.ts";
import { scaled } from "./options.ts";

type WrappedClient = (typeof WRAPPED_CLIENTS)[number];

const ROUNDS_OF_THREE = scaled(10);

/** Bare, each has its prompts, sandbox and telemetry off too, so that the two runs differ only by Toolward. */
const BARE: Record<string, { flags: string[]; env: Record<string, string> }> = {
  claude: { flags: ["--dangerously-skip-permissions"], env: { IS_SANDBOX: "1" } },
  codex: { flags: ["--dangerously-bypass-approvals-and-sandbox", "--disable", "plugins"], env: {} },
  gemini: { flags: ["--skip-trust", "--yolo"], env: { GEMINI_CLI_NO_RELAUNCH: "true" } },
};

/** A read, an edit and a command, over and over. The command shows that the edit was made. */
function usesIn({ api }: WrappedClient, workspace: string): { events: object[]; shows: string }[] {
  const file = join(workspace, "count.txt");
  return Array.from({ length: ROUNDS_OF_THREE }, (_, round) => [
    { events: api.read(file), shows: "" },
    { events: api.edit(file, `count ${round}`, `count ${round + 1}`), shows: "" },
    { events: api.run("cat count.txt"), shows: `count ${round + 1}` },
  ]).flat();
}

async function compareOn(daemon: Daemon, client: WrappedClient): Promise<void> {
  using cleanup = new DisposableStack();
  const [workspace, home, bin] = [1, 2, 3].map(() => cleanup.use(scratchFolder()).path);
  const { api, program } = client;
  const model = await startModel(api);
  cleanup.defer(model.close);
  const usual = CLIENTS.find((it) => it.program === program);
  cpSync(join(PROJECT_PACKAGES, "qs"), workspace, { recursive: true });
  cpSync(PROJECT_PACKAGES, join(workspace, "node_modules"), { recursive: true });
  execFileSync("git", ["init", "-q"], { cwd: workspace });
  for (const [path, content] of Object.entries(usual.homeFiles ?? {})) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
  }
  symlinkSync(client.path, join(bin, program));
  const common = { HOME: home, PATH: `${bin}:${process.env.PATH}`, LANG: "C.UTF-8" };

  async function run([first, ...args]: string[], env: object): Promise<number> {
    writeFileSync(join(workspace, "count.txt"), "count 0\n");
    return timed(async () => {
      const options = { cwd: workspace, env: { ...common, ...env } };
      const child = spawn(first, [...args, client.start, "Count"], {
        ...options,
        stdio: ["ignore", "ignore", "pipe"],
      });
      const ended = Promise.all([text(child.stderr), once(child, "exit")]);
      const failed = ended.then(([said]) => Promise.reject(new Error(`${program} ended early: ${said}`)));
      const nextTurn = () => Promise.race([model.nextTurn(), failed]);
      let turn = await nextTurn();
      for (const { events, shows } of usesIn(client, workspace)) {
        turn.answer(events);
        turn = await nextTurn();
        const result = api.lastResult(turn.body);
        if (!result.includes(shows)) throw new Error(`${program} gave: ${result}`);
      }
      turn.answer(api.say("Done."));
      await ended;
    });
  }

  const bareEnv = {
    ...usual.env(model.url),
    ...BARE[program].env,
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1",
  };
  const wrap = [process.execPath, LAUNCHER, "wrap", "--profile", "auto", "--max-cost", "100", "--", program];
  const times = await compare({
    bare: () => run([program, ...(usual.args?.(model.url) ?? []), ...BARE[program].flags], bareEnv),
    wrapped: () => run(wrap, { ...client.env(model.url), TOOLWARD_HOME: daemon.home }),
  });
  figure(`${client.name}, bare`, times.bare, "ms");
  figure(`${client.name}, wrapped`, times.wrapped, "ms");
  ratio(
    `${ROUNDS_OF_THREE * 3} tool uses in ${client.name}: wrapped / bare`,
    times.wrapped / times.bare,
    "≤",
    1.25,
  );
}

export async function wrapSuite(): Promise<void> {
  setUp(
    "The model answers at once, and the daemon is running. Each run is in a copy of qs with its packages.",
  );
  installClients();
  await using daemon = await startDaemon();
  for (const client of WRAPPED_CLIENTS) await compareOn(daemon, client);
}
