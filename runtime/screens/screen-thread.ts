// Follows one program's output, away from the daemon's thread. It answers each order in turn.
import { parentPort, workerData } from "node:worker_threads";
import type { TerminalSize } from "../../sandbox/contract/terminal.ts";
import { Emulator } from "./emulator.ts";

export interface ScreenOrder {
  /** What was printed, and the changes of size between. */
  changes: (Uint8Array | TerminalSize)[];
  /** Whether to answer with the screen. */
  shows: boolean;
}

const emulator = new Emulator(workerData);
let working = Promise.resolve();

async function carryOut({ changes, shows }: ScreenOrder): Promise<void> {
  for (const change of changes) {
    if (change instanceof Uint8Array) await emulator.write(change);
    else emulator.resize(change.columns, change.rows);
  }
  parentPort?.postMessage(shows ? emulator.screen : undefined);
}

parentPort?.on("message", (order: ScreenOrder) => {
  working = working.then(() => carryOut(order));
});
