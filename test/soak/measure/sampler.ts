// Takes samples under load, of which it keeps the peaks, and one at each rest.
import { setTimeout as sleep } from "node:timers/promises";
import { liveHeapOf } from "../../support/heap.ts";
import { STDIO_SESSIONS } from "../work/mcp-agent.ts";
import { measureDatabase, measureDisk } from "./disk.ts";
import { fieldsOffLevel } from "./levels.ts";
import { measureProcesses } from "./processes.ts";

const SAMPLE_GAP_MS = 5000;
/** Above the longest idle time that no setting shortens, which is an empty host's minute. */
const SHORTEST_REST_MS = 70_000;
const LONGEST_REST_MS = 130_000;

export class Sampler {
  peaks = {};
  rests = [];

  constructor(daemon, tally) {
    this.daemon = daemon;
    this.tally = tally;
  }

  async #sample() {
    const { daemon, tally } = this;
    const stdio_sessions = tally.counts.get(STDIO_SESSIONS) ?? 0;
    return { ...measureProcesses(daemon), ...(await measureDisk(daemon.folder)), stdio_sessions };
  }

  async sampleDuring(work) {
    const ended = work.then(() => true);
    while (!(await Promise.race([ended, sleep(SAMPLE_GAP_MS)])))
      for (const [field, value] of Object.entries(await this.#sample()))
        this.peaks[field] = Math.max(this.peaks[field] ?? 0, value);
  }

  /** A slow machine gets longer to come to rest. The first rest sets the level, so it waits for the hosts by itself. */
  async #sampleWhenSettled() {
    const deadline_ms = Date.now() + LONGEST_REST_MS;
    for (await sleep(SHORTEST_REST_MS); ; await sleep(SAMPLE_GAP_MS)) {
      const { hosts } = await this.daemon.call("status");
      const sample = await this.#sample();
      // The heap and the database are not in this sample.
      const isLevel = !fieldsOffLevel(this.rests[0] ?? sample, sample).some((field) => field in sample);
      if ((isLevel && hosts.length <= 1) || Date.now() > deadline_ms) return sample;
    }
  }

  /** Resident memory is read first, so that it owes nothing to the collection that measures the heap. */
  async rest() {
    const { daemon } = this;
    const sample = await this.#sampleWhenSettled();
    const heap = await liveHeapOf(daemon);
    await daemon.call("audit.prune", { before: new Date().toISOString() });
    this.rests.push({ ...sample, ...heap, ...measureDatabase(daemon.home) });
  }
}
