// Counts the work that was done, and keeps what failed. A soak whose work fails would be level for no good reason.
const COUNTED_EVENTS = {
  "session.created": "Sessions",
  "plan.created": "Plans",
  "job.admitted": "Jobs that were admitted",
  "process.started": "Background processes",
};

export class Tally {
  counts = new Map(["Events", ...Object.values(COUNTED_EVENTS)].map((name) => [name, 0]));
  failures = [];

  /** Lists a kind of work, so that it shows if it never happens. */
  expect(name) {
    if (!this.counts.has(name)) this.counts.set(name, 0);
  }

  note(name) {
    this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
  }

  noteEvent(type) {
    this.note("Events");
    if (COUNTED_EVENTS[type]) this.note(COUNTED_EVENTS[type]);
  }

  /** Counts `work` if it succeeds. */
  async count(name, work) {
    try {
      await work();
      this.note(name);
    } catch (error) {
      this.failures.push(`${name}: ${error.stack}`);
    }
  }
}
