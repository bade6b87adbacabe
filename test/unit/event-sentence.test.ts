import { expect, test } from "vitest";
import { EVENTS } from "../../runtime/protocol/events.ts";
import { eventSentence } from "../../src/text/event-sentence.ts";

test("every type of event has a sentence of its own, made only of the fields that it has", () => {
  const faulty = Object.entries(EVENTS).flatMap(([type, { context: keys = "" }]) => {
    const sentence = eventSentence({
      type,
      context: Object.fromEntries(keys.split(" ").map((key) => [key, 2])),
    });
    return /undefined|NaN|`/.test(sentence) || sentence.startsWith(type) ? `${type}: ${sentence}` : [];
  });
  expect(faulty).toEqual([]);
});

test.each([
  [
    "approval.approved",
    { tool: "mail.send" },
    { guard_name: "approval" },
    "The operator approved a call of mail.send.",
  ],
  [
    "approval.denied",
    { tool: "host:a.test" },
    { reason: "No." },
    "The operator denied access to a.test: No.",
  ],
  [
    "job.admitted",
    { tool: "x", attempt: 2 },
    { guard_name: "approval" },
    "x started attempt 2, as the operator had approved it.",
  ],
  ["job.admitted", { tool: "x", attempt: 1 }, { guard_name: "grant" }, "x started under a grant."],
  ["plan.cancelled", {}, { reason: "The plan was cancelled." }, "The plan was cancelled."],
  [
    "plan.applied",
    { files: 0, branches: ["fix"] },
    { reason: "The plan was applied." },
    "The plan was put on the branch fix.",
  ],
  ["session.updated", { max_cost: null }, {}, "The session's cap was removed."],
  ["of.a.later.version", {}, {}, "of.a.later.version."],
])("%s says nothing twice", (type, context, more, sentence) => {
  expect(eventSentence({ type, context, ...more })).toBe(sentence);
});
