import { constants } from "node:os";
import type { WrapView } from "../../../runtime/protocol/wraps.ts";
import type { Client } from "../../client/index.ts";
import { EXIT } from "../exit.ts";
import { remark } from "../output.ts";
import { ApprovalNotices } from "./approval-notices.ts";
import { Attachment, type Parting } from "./attachment.ts";
import type { LocalTerminal } from "./local-terminal.ts";
import { resumeText, summaryOf } from "./summary.ts";

export interface Following {
  run: WrapView;
  terminal: LocalTerminal;
  isStarter: boolean;
  /** Approvals are noticed from this event on. */
  seq: number;
}

/** Stays with a wrapped program until it ends or is left, and sets this process's exit code. */
export async function follow(client: Client, following: Following): Promise<void> {
  const { plan, process: id } = following.run;
  const parting = await stayAttached(client, following);
  try {
    const { runs } = await client.call("wrap.list", { plan });
    const run = runs.find((it) => it.process === id) ?? following.run;
    if (parting === "ended" || !run.running) {
      // A program that was stopped has not done its work, however politely it has exited.
      process.exitCode = run.exit_code || (run.ended_because || run.running ? EXIT.failed : 0);
      return remark(await summaryOf(client, run));
    }
    if (parting === "lost") process.exitCode = EXIT.failed;
    const how = parting === "lost" ? "This terminal fell behind, and was detached." : "Detached.";
    remark(`${how} To return: toolward attach ${plan}`);
  } catch (error) {
    if (!["unreachable", "connection_lost"].includes(Object(error).kind)) throw error;
    process.exitCode = EXIT.daemon_down;
    remark(
      `The daemon has stopped, and the program with it. Its work is kept.\n${resumeText(following.run)}`,
    );
  }
}

async function stayAttached(client: Client, { run, terminal, isStarter, seq }: Following): Promise<Parting> {
  using held = new DisposableStack();
  held.use(terminal);
  held.use(new ApprovalNotices(terminal)).follow(client, run, seq);
  process.on("exit", () => held.dispose());
  process.on("SIGHUP", () => process.exit(128 + constants.signals.SIGHUP));
  return await held.use(new Attachment(run.plan, terminal, isStarter)).parting;
}
