// Preloaded into a daemon. On SIGUSR2 it collects garbage, and writes what is still in its heap to HEAP_FILE.
const { subscribe } = require("node:diagnostics_channel");
const { renameSync, writeFileSync } = require("node:fs");
const { setImmediate: nextTurn } = require("node:timers/promises");
const { isMainThread } = require("node:worker_threads");

const { HEAP_FILE, HEAP_SNAPSHOTS } = process.env;
/** Each collection takes what the finalizers of the one before have let go. */
const COLLECTIONS = 3;

/** Whatever keeps a jail, a connection or a job in memory tends to keep one of these. */
const followed = { child_objects: [], socket_objects: [], signal_objects: [] };

function follow(kind, object) {
  followed[kind].push(new WeakRef(object));
  return object;
}

async function describeHeap() {
  const v8 = require("node:v8");
  v8.setFlagsFromString("--expose-gc");
  const collect = require("node:vm").runInNewContext("gc");
  const counts = {};
  for (let done = 0; done < COLLECTIONS; done++) {
    collect();
    for (const [kind, all] of Object.entries(followed)) {
      followed[kind] = all.filter((it) => it.deref());
      counts[kind] = followed[kind].length;
    }
    await nextTurn();
  }
  const { heapUsed, external } = process.memoryUsage();
  if (HEAP_SNAPSHOTS) v8.writeHeapSnapshot(`${HEAP_SNAPSHOTS}/${Date.now()}.heapsnapshot`);
  writeFileSync(`${HEAP_FILE}.new`, JSON.stringify({ heap_mb: (heapUsed + external) / 2 ** 20, ...counts }));
  renameSync(`${HEAP_FILE}.new`, HEAP_FILE);
}

if (isMainThread) {
  process.on("SIGUSR2", describeHeap);
  subscribe("child_process", (made) => follow("child_objects", made.process));
  for (const side of ["client", "server"])
    subscribe(`net.${side}.socket`, ({ socket }) => follow("socket_objects", socket));
  const { any } = AbortSignal;
  AbortSignal.any = (signals) => follow("signal_objects", any.call(AbortSignal, signals));
}
