// Runs beside the tool, in an isolate or a worker thread, and obeys the daemon's commands by calling the
// tool's hooks. Tool code can tamper with it, so the daemon checks everything that it sends.

import { BusyMap } from "../base/busy-map.ts";
import { formatLine } from "../base/log-line.ts";
import type { GuestCommand } from "../contract/messages.ts";
import type { Tool } from "../contract/tool-api.ts";
import { GuestAttempt } from "./attempt.ts";
import { workFor } from "./current-job.ts";
import { describeError } from "./describe.ts";
import { Outbox } from "./outbox.ts";

export interface Dispatcher {
  deliver(batch: string): void;
  /** Where `console` writes. */
  log(...parts: unknown[]): void;
}

export function createDispatcher(load: () => Promise<Tool>, post: (batch: string) => void): Dispatcher {
  const outbox = new Outbox(post);
  const attempts = new BusyMap<number, GuestAttempt>();
  let activating: { by: GuestAttempt; done: Promise<Tool> } | undefined;
  let loading: Promise<Tool> | undefined;
  let tool: Tool | undefined;

  async function activate(attempt: GuestAttempt): Promise<Tool> {
    loading ??= workFor(attempt.ctx, load);
    const loaded = await loading;
    await workFor(attempt.ctx, () => loaded.activate?.(attempt.ctx));
    return loaded;
  }

  /**
   * Runs `activate` once, with the first job's `ctx`.
   * If it fails because that job was stopped, the next job runs it again.
   */
  async function activatedFor(attempt: GuestAttempt): Promise<Tool> {
    activating ??= { by: attempt, done: activate(attempt) };
    const current = activating;
    try {
      return await current.done;
    } catch (error) {
      if (current.by === attempt || !current.by.isAborted) throw error;
      if (activating === current) activating = undefined;
      return activatedFor(attempt);
    }
  }

  async function run(command: Extract<GuestCommand, { type: "run" }>): Promise<void> {
    const attempt = new GuestAttempt(command, outbox);
    attempts.set(command.run, attempt);
    try {
      tool ??= await activatedFor(attempt);
      attempt.throwIfAborted();
      const [active, { ctx }] = [tool, attempt];
      attempt.succeed(await workFor(ctx, () => active.execute(command.input, ctx)));
    } catch (error) {
      attempt.fail({ ...describeError(error), fatal: !tool });
    }
    attempts.delete(command.run);
  }

  async function deactivate(): Promise<void> {
    const log = (...parts: unknown[]): void => outbox.sendNow({ type: "log", message: formatLine(parts) });
    try {
      await tool?.deactivate?.({ log });
    } catch (error) {
      log("deactivate failed:", describeError(error).message);
    }
    outbox.sendNow({ type: "deactivated" });
  }

  return {
    deliver(batch) {
      for (const command of JSON.parse(batch) as GuestCommand[]) {
        if (command.type === "run") void run(command);
        else if (command.type === "reply") outbox.answer(command);
        else if (command.type === "deactivate") void deactivate();
        else {
          attempts.get(command.run)?.abort(command.reason);
          outbox.sendNow({ type: "abort_heard", run: command.run });
        }
      }
    },
    log(...parts) {
      // `console` cannot tell which job is calling, so the newest one takes the line.
      attempts
        .values()
        .at(-1)
        ?.ctx.log(...parts);
    },
  };
}
