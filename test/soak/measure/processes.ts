// What the daemon and all its descendants hold, read from /proc.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const TICKS_PER_S = 100;

/** A process may end at any moment, and a zombie has no descriptors or mounts. */
function unlessGone(read, otherwise) {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const textOf = (pid, file) => unlessGone(() => readFileSync(`/proc/${pid}/${file}`, "latin1"), "");
const mountsOf = (pid) => textOf(pid, "mountinfo").split("\n").filter(Boolean);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

function describe(pid) {
  const status = textOf(pid, "status");
  const field = (name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(status)?.[1] ?? 0);
  return {
    pid,
    parent: field("PPid"),
    isZombie: /^State:\s+Z/m.test(status),
    rss_mb: field("VmRSS") / 1024,
    threads: field("Threads"),
    descriptors: unlessGone(() => readdirSync(`/proc/${pid}/fd`).length, 0),
    namespace: unlessGone(() => readlinkSync(`/proc/${pid}/ns/mnt`), undefined),
    command: textOf(pid, "cmdline").replaceAll("\0", " ").slice(0, 150),
  };
}

/** The processes whose limit on file locks is `mark`. */
export function markedProcesses(mark) {
  const pattern = new RegExp(`^Max file locks +${mark} `, "m");
  const pids = readdirSync("/proc").filter(
    (name) => /^\d+$/.test(name) && pattern.test(textOf(name, "limits")),
  );
  return pids.map((pid) => describe(Number(pid)));
}

/** In the daemon's own namespace, which the whole machine shares, only mounts in the soak's folder count. */
function countMounts(all, own, folder) {
  const others = new Map(
    all.filter((it) => it.namespace && it.namespace !== own.namespace).map((it) => [it.namespace, it.pid]),
  );
  return (
    [...others.values()].flatMap(mountsOf).length +
    mountsOf(own.pid).filter((line) => line.includes(folder)).length
  );
}

/** What each of a process's descriptors leads to. */
const openFilesOf = (pid) =>
  readdirSync(`/proc/${pid}/fd`).flatMap((fd) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`), []));

export function measureProcesses({ pid, mark, folder, home }) {
  const all = markedProcesses(mark);
  const own = all.find((it) => it.pid === pid);
  if (!own) throw new Error("The daemon has ended.");
  const others = all.filter((it) => it !== own);
  const open = openFilesOf(pid);
  const pipe_ends = open.filter((path) => path.startsWith(`${home}/pipes/`)).length;
  return {
    daemon_rss_mb: own.rss_mb,
    others_rss_mb: sum(others, "rss_mb"),
    daemon_descriptors: open.length - pipe_ends,
    pipe_ends,
    others_descriptors: sum(others, "descriptors"),
    daemon_threads: own.threads,
    others_threads: sum(others, "threads"),
    processes: others.length,
    zombies: others.filter(({ isZombie }) => isZombie).length,
    orphans: others.filter(({ parent }) => !all.some((it) => it.pid === parent)).length,
    mounts: countMounts(all, own, folder),
  };
}

/** The CPU time of a process, and of the children that it has waited for. */
export function cpuSecondsOf(pid) {
  const times = textOf(pid, "stat").split(") ").at(-1).split(" ").slice(11, 15);
  return times.reduce((total, ticks) => total + Number(ticks), 0) / TICKS_PER_S;
}
