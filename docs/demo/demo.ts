// What the demo's parts share: a daemon, its live events on the screen, and an operator at the command line.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify, styleText } from "node:util";
import { type Client, connect, type Job, type Params } from "toolward/client";
import { visibleLine } from "../../src/text/visible.ts";

const LAUNCHER = join(import.meta.dirname, "../../src/launcher/toolward.js");
const LINE_CHARS = 150;

const oneLine = (text: string): string =>
  visibleLine(text.length > LINE_CHARS ? `${text.slice(0, LINE_CHARS)}…` : text);
export const heading = (text: string): void => console.log(styleText("bold", `\n${text}`));
export const say = (text: string): void => console.log(`  ${oneLine(text)}`);

export interface Agent {
  client: Client;
  plan: string;
  /** Shows the call and its result, and fails the demo unless the job is in one of the expected states. */
  call<Output>(tool: string, input: object, ...expected: Job["state"][]): Promise<Job & { output: Output }>;
  /** Waits for a job that was parked. */
  follow(job: Job): Promise<void>;
}

interface CommandSetting {
  cwd?: string;
  env?: Record<string, string>;
  mayFail?: boolean;
}

export type Demo = Awaited<ReturnType<typeof openDemo>>;

export async function openDemo() {
  await using stack = new AsyncDisposableStack();
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "toolward-demo-")));
  stack.defer(() => rmSync(scratch, { recursive: true, force: true }));
  const home = join(scratch, "home");
  const env = { ...process.env, TOOLWARD_HOME: home };

  const args = [LAUNCHER, "serve", "--port", "0", "--tools", join(import.meta.dirname, "tools")];
  const daemon = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(daemon, "exit");
  stack.defer(async () => void (daemon.kill() && (await exited)));
  const [greeting] = await Promise.race([once(daemon.stdout, "data"), exited]);
  console.log(`${greeting}`.trim());

  const operator = stack.use(await connect({ home }));
  let shownSeq = 0;
  await operator.subscribe({}, ({ seq, type, guard_name, result, context }) => {
    shownSeq = seq;
    const parts = [context.tool, result, guard_name && `by ${guard_name}`].filter(Boolean);
    console.log(
      styleText("dim", `      event ${`${seq}`.padStart(3)}  ${type.padEnd(20)} ${parts.join(" ")}`),
    );
  });
  /** Waits until the events so far are printed, so that they appear before the next line of output. */
  async function catchUp(): Promise<void> {
    const { audit } = await operator.call("status");
    while (shownSeq < audit.seq) await sleep(1);
  }

  async function check(job: Job, expected: Job["state"][]): Promise<void> {
    await catchUp();
    const result = job.error ? `${job.error.code}: ${job.error.message}` : (JSON.stringify(job.output) ?? "");
    say(`← ${job.state}${job.attempts > 1 ? ` after ${job.attempts} attempts` : ""}  ${result}`);
    if (!expected.includes(job.state))
      throw new Error(`${job.tool} should have been ${expected.join(" or ")}`);
  }

  /** Runs a command as the operator would type it, and gives what it has printed. */
  async function cliWith({ mayFail, cwd, ...given }: CommandSetting, command: string[]): Promise<string> {
    await catchUp();
    console.log(styleText("yellow", `  $ toolward ${command.join(" ")}`));
    const running = promisify(execFile)(process.execPath, [LAUNCHER, ...command], {
      cwd,
      env: { ...env, ...given.env },
    });
    running.child.stdin?.end();
    const { stdout, stderr } = await running.catch((error) => (mayFail ? error : Promise.reject(error)));
    await catchUp();
    const printed = `${stdout}${stderr}`.trimEnd();
    console.log(printed.replace(/^/gm, "    "));
    return printed;
  }

  const cleanup = stack.move();
  return {
    scratch,
    async agent(params: Params<"session.create">): Promise<Agent> {
      const { token } = await operator.call("session.create", params);
      const client = cleanup.use(await connect({ home, token }));
      const { id: plan } = await client.call("plan.create");
      await catchUp();
      return {
        client,
        plan,
        async call<Output>(tool: string, input: object, ...expected: Job["state"][]) {
          say(`→ ${tool} ${JSON.stringify(input)}`);
          const job = await client.call("job.submit", { plan, tool, input });
          await check(job, expected.length > 0 ? expected : ["succeeded"]);
          return job as Job & { output: Output };
        },
        follow: async ({ id }) => check(await client.call("job.get", { id, wait_ms: 60_000 }), ["succeeded"]),
      };
    },
    cli: (...command: string[]): Promise<string> => cliWith({}, command),
    cliWith,
    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
}
