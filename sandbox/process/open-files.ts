// What a jailed program's processes have open, and how much they have written, as /proc tells it.
import { constants, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { pacer } from "../base/pacer.ts";
import { fromText, type TreePath } from "../files/tree/paths.ts";
import type { ProcessHandle } from "./launcher.ts";
import { processIds } from "./tasks.ts";

export interface OpenPath {
  path: TreePath;
  isWritable: boolean;
}

/** A line of /proc/PID/maps that names a file: its rights, and its path. */
const MAPPING = /^\S+ (\S+) \S+ \S+ \S+ +(\/.*)$/gm;

/** A process can end at any moment, and takes its part of /proc with it. */
function unlessEnded<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

function processFolders(program: ProcessHandle): string[] {
  const proc = program.procFolder();
  return ((proc && unlessEnded(() => processIds(proc))) || []).map((pid) => `${proc}/${pid}`);
}

/** The paths in the workspace that a program has open or mapped, or works in. */
export async function openPathsOf(program: ProcessHandle, workspace: string): Promise<OpenPath[]> {
  const prefix = `${fromText(workspace)}/`;
  const found: OpenPath[] = [];
  const pace = pacer();
  for (const folder of processFolders(program)) {
    const descriptors = unlessEnded(() => readdirSync(`${folder}/fd`)) ?? [];
    for (const link of ["cwd", ...descriptors.map((fd) => `fd/${fd}`)]) {
      const target = unlessEnded(() => readlinkSync(`${folder}/${link}`, "latin1"));
      if (target?.startsWith(prefix)) {
        const info = unlessEnded(() => readFileSync(`${folder}/${link.replace("fd", "fdinfo")}`, "latin1"));
        const flags = Number.parseInt(/^flags:\s*(\d+)/m.exec(info ?? "")?.[1] ?? "0", 8);
        found.push({
          path: target.slice(prefix.length),
          isWritable: (flags & (constants.O_WRONLY | constants.O_RDWR)) !== 0,
        });
      }
      await pace();
    }
    const maps = unlessEnded(() => readFileSync(`${folder}/maps`, "latin1")) ?? "";
    for (const [, rights = "", target = ""] of maps.includes(prefix) ? maps.matchAll(MAPPING) : [])
      if (target.startsWith(prefix))
        found.push({ path: target.slice(prefix.length), isWritable: /w.s/.test(rights) });
  }
  return found;
}

/** The bytes that a program has written to disk, its ended processes' included. */
export function bytesWrittenBy(program: ProcessHandle): number {
  return processFolders(program).reduce((sum, folder) => {
    const counters = unlessEnded(() => readFileSync(`${folder}/io`, "latin1")) ?? "";
    return sum + Number(/^write_bytes: (\d+)/m.exec(counters)?.[1] ?? 0);
  }, 0);
}
