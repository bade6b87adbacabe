import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Writes a file that a jail shows in place of one of the machine's, and returns its path. */
export function writeOwnFile(folder: string, name: string, text: string, mode = 0o644): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), text, { mode });
  return join(folder, name);
}
