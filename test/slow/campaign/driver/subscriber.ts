import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Link, resultOf } from "./link.ts";

const CATCH_UP_MS = 30_000;

export const fingerprintOf = (event) => `${event.seq} ${hash("sha1", JSON.stringify(event), "base64")}`;

/**
 * Records every event that it receives, repeats included.
 * After a lost connection it resumes from the last one.
 */
export class Subscriber {
  #link;
  #stream;
  #last;
  #isOver = false;

  constructor({ daemon, record, fail }, token, session = undefined) {
    this.#last = record.before.head.seq;
    this.#stream = { session, received: [], connections: 0 };
    record.streams.push(this.#stream);
    this.#link = new Link(daemon, token, (event) => {
      this.#last = event.seq;
      this.#stream.received.push(fingerprintOf(event));
    });
    this.#follow(record).catch(fail);
  }

  drop() {
    return this.#link.drop();
  }

  /** Waits until it has every event that is in the log now, and disconnects. */
  async finish() {
    const { events } = await this.#link.call("events.list", { limit: 1 });
    this.#stream.through = events[0].seq;
    for (const since = Date.now(); this.#last < events[0].seq && Date.now() - since < CATCH_UP_MS; )
      await sleep(10);
    this.#isOver = true;
    await this.drop();
  }

  async #follow(record) {
    while (!this.#isOver) {
      const answer = await this.#link.send("events.subscribe", { after: this.#last });
      if (!resultOf("events.subscribe", answer)) continue;
      this.#stream.connections++;
      record.heads.push(answer.result.head);
      if (this.#isOver) await this.drop();
      await this.#link.closed();
    }
  }
}
