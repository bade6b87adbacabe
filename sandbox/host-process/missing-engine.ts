import { createRequire } from "node:module";
import { dirname } from "node:path";
import { firstLine } from "../base/first-line.ts";

/** Says what to do where isolated-vm cannot be loaded, as on a machine for which it ships no binary. */
export function missingEngineMessage(error: Error): string {
  const problem = `isolated-vm cannot be loaded by Node ${process.version} on ${process.platform}-${process.arch} (${firstLine(error.message.trim())}).`;
  try {
    const folder = dirname(createRequire(import.meta.url).resolve("isolated-vm"));
    return `${problem}\nIt ships binaries for Node 24 and 26, on Linux (x64, arm64) and on macOS (arm64). Elsewhere, install Python, make and a C++ compiler, and build it with that Node:\ncd ${JSON.stringify(folder)} && npm run rebuild\nThen restart the daemon.`;
  } catch {
    return `${problem}\nInstall Toolward again.`;
  }
}
