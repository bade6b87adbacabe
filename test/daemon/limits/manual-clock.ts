import { once } from "node:events";
import { createConnection } from "node:net";
import { join } from "node:path";
import { startDaemon } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";

/**
 * A real daemon whose timers of `holdsFromMs` or longer run only by `skip(ms)`, which also moves its date.
 * So a limit of minutes is crossed at once, and a slow machine cannot cross one by accident.
 */
export async function startWithManualClock({ holdsFromMs = 2000, env = {}, ...options } = {}) {
  const socket = join(scratch(), "clock");
  const daemon = await startDaemon({
    ...options,
    env: {
      ...env,
      NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "manual-clock.cjs"))}`,
      CLOCK_SOCKET: socket,
      CLOCK_HOLDS_FROM_MS: `${holdsFromMs}`,
    },
  });
  async function skip(ms) {
    const connection = createConnection(socket).resume();
    connection.write(`${ms}`);
    await once(connection, "close");
    // This waits for a commit, so what the timers have recorded can be read.
    await daemon.call("daemon.resume");
  }
  return { daemon, skip };
}
