// A global setup. Node's own builds start from a snapshot, and conda-forge's does not, which doubles the time of
// each of the tests' two thousand starts. So for such a Node a snapshot is made, with nothing of Toolward in it.
import { execFileSync } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Code that was compiled with one snapshot is rejected with another. Node keeps a compile cache for each set of
 * V8's flags, so this harmless one keeps such processes from overwriting the cache of the others.
 */
const OWN_COMPILE_CACHE = "--max-stack-trace-source-length=301";

/** The daemon loads these of Node's own modules, and Node supports them in a snapshot. */
const PRELOADED = "assert crypto fs/promises net os stream stream/promises timers/promises zlib".split(" ");

export default function makeSnapshot() {
  if (process.config.variables.node_use_node_snapshot) return undefined;
  const folder = mkdtempDisposableSync(join(tmpdir(), "toolward-node-"));
  const script = join(folder.path, "preload.cjs");
  const flags = [OWN_COMPILE_CACHE, "--snapshot-blob", join(folder.path, "snapshot")];
  writeFileSync(script, PRELOADED.map((name) => `require("node:${name}");`).join("\n"));
  execFileSync(process.execPath, [...flags, "--build-snapshot", script]);
  process.env.TEST_NODE_FLAGS = JSON.stringify(flags);
  return folder.remove;
}
