// P7. The chain is computed as docs/reference/audit.md describes it.
import { hash } from "node:crypto";
import { fingerprintOf } from "../driver/subscriber.ts";

export function checkLog({ events, before, heads, streams, account, eventsOfSession }, hold) {
  let head = before.head;
  for (const event of events) {
    const line = JSON.stringify(event);
    const sealed = hash("sha256", head.hash + line.slice(0, line.lastIndexOf(',"hash":')));
    hold(event.seq === head.seq + 1 && event.hash === sealed, `the chain breaks at event ${event.seq}`);
    head = event;
  }

  const hashes = new Map([before.head, ...events].map((event) => [event.seq, event.hash]));
  for (const saved of heads)
    hold(hashes.get(saved.seq) === saved.hash, `the head that was saved at event ${saved.seq} is gone`);
  hold(account.verdict.ok, `audit.verify raises an alarm: ${account.verdict.problem?.message}`);

  for (const { session, received, through } of streams) {
    const due = (session ? eventsOfSession(session) : events).filter(
      ({ seq }, index) => seq <= through || index < received.length,
    );
    const who = `the subscriber of ${session ?? "the operator"}`;
    hold(received.length === due.length, `${who} got ${received.length} of ${due.length} events`);
    for (const [index, event] of due.entries()) {
      const isRight = received[index] === fingerprintOf(event);
      hold(isRight, `${who} got ${received[index]} in place of event ${event.seq}`);
      if (!isRight) break;
    }
  }
}
