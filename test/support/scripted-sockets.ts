import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { JailSockets } from "../../sandbox/process/jail-sockets.ts";
import { scratch } from "./system.ts";

/** A jail's sockets, whose helper answers each order with the next of these lists of `{ message, kind }`. */
export function socketsFrom(scripts) {
  const file = join(scratch({ scripts: JSON.stringify(scripts) }), "scripts");
  const helper = [process.execPath, join(import.meta.dirname, "scripted-socket-maker.cjs"), file];
  const sockets = new JailSockets({ inNetwork: () => helper });
  // So that no order times out on a busy machine.
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => {
    sockets.stop();
    vi.useRealTimers();
  });
  return sockets;
}
