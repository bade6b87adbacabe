// The entry point of a host process, which runs guests for the daemon and ends when the daemon does.

import { batcher } from "../base/batcher.ts";
import { killProcessGroup } from "../base/kill.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import {
  BUSY_TIME,
  type Guest,
  type GuestEvents,
  type HostCommand,
  type HostReport,
} from "../contract/messages.ts";
import { missingEngineMessage } from "./missing-engine.ts";

/** Without its native part, worker tools still run, and each job of an isolate tool says what is wrong. */
const isolates = await import("./isolate.ts").catch(missingEngineMessage);
const guests = new Map<number, Guest>();
/** Each guest's busy time when its count was last restarted. */
const countedMs = new WeakMap<Guest, number>();
const report = batcher<HostReport>(setImmediate, (reports) => process.send?.(reports, () => {}));

function close(id: number): boolean {
  guests.get(id)?.close();
  return guests.delete(id);
}

function eventsOf(guest: number): GuestEvents {
  const crashed: GuestEvents["crashed"] = (code, message, stack) => {
    if (close(guest)) report({ type: "crashed", guest, code, message, stack });
  };
  return {
    crashed,
    opened: () => report({ type: "opened", guest }),
    posted(batch) {
      if (typeof batch === "string" && batch.length <= SANDBOX_LIMITS.guest_message_bytes) {
        report({ type: "posted", guest, batch });
      } else crashed("sandbox_crashed", "it sent an oversized message");
    },
  };
}

async function open({ guest, tool, session }: Extract<HostCommand, { type: "open" }>): Promise<void> {
  if (tool.runtime === "worker") {
    // Most hosts never run a worker tool, and start sooner without piscina.
    const { openWorker } = await import("./worker.ts");
    guests.set(guest, openWorker(tool, eventsOf(guest), session));
  } else if (typeof isolates === "string")
    report({ type: "crashed", guest, code: "sandbox_crashed", message: isolates });
  else guests.set(guest, isolates.openIsolate(tool, eventsOf(guest), session));
}

function deliver(id: number, batch: string): void {
  const guest = guests.get(id);
  if (!guest) return;
  if (batch !== BUSY_TIME.reset && batch !== BUSY_TIME.report) {
    guest.deliver(batch);
    return;
  }
  const busy_ms = guest.busyMs();
  const ms = busy_ms - (countedMs.get(guest) ?? 0);
  countedMs.set(guest, busy_ms);
  if (batch === BUSY_TIME.report && ms > 0)
    report({ type: "posted", guest: id, batch: JSON.stringify([{ type: "busy", ms }]) });
}

async function handleCommands(commands: HostCommand[]): Promise<void> {
  for (const command of commands) {
    if (command.type === "deliver") deliver(command.guest, command.batch);
    else if (command.type === "close") close(command.guest);
    else await open(command);
  }
}

if (typeof isolates !== "string") isolates.prepareSpare(SANDBOX_LIMITS.default_memory_mb);

let commandsHandled = Promise.resolve();
process.on("message", (commands: HostCommand[]) => {
  commandsHandled = commandsHandled.then(() => handleCommands(commands));
});

// An orderly exit would wait for an isolate that is stuck in a loop.
// Killing the group also ends what workers spawned.
const killSelf = (): void => killProcessGroup(process.pid);
process.on("disconnect", killSelf);
if (!process.connected) killSelf();
// A service manager sends SIGTERM to every process at once, but
// the daemon needs its hosts to finish running jobs.
process.on("SIGTERM", () => {});
