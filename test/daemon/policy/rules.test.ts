// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { expect, test } from "vitest";
import { expectRefused } from "../../support/daemon.ts";
import { errorOf, fateOf, startWith } from "../../support/policy.ts";

const asking = (when) => ({ guards: { rules: [{ tool: "read", when, then: "ask" }] } });
const [HOLDS, DOES_NOT, CANNOT_SAY] = ["asked", "ran", "tool_denied"];

const CASES = [
  ["input.n > 100", { n: 100.5 }, HOLDS],
  ["input.n > 100", { n: 100 }, DOES_NOT],
  ["input.n == 100", { n: 100 }, HOLDS],
  ["input.n != 100", { n: 100 }, DOES_NOT],
  ["input.n == 100", { n: "100" }, DOES_NOT],
  ["input.n in [1, 100]", { n: 100 }, HOLDS],
  ["100 in input.all", { all: ["a", null, 100] }, HOLDS],
  ["input.n * 2.0 > 100", { n: 51 }, HOLDS],
  ["input.n * 2 > 100", { n: 51 }, CANNOT_SAY],
  ["input.n > 100", { n: "500" }, CANNOT_SAY],
  ["input.n > 100", { n: null }, CANNOT_SAY],
  ["input.n > 100", {}, CANNOT_SAY],
  ["has(input.n) && input.n > 100", {}, DOES_NOT],
  ["input.?n.orValue(0) > 100", {}, DOES_NOT],
  ["input.n", { n: 1 }, CANNOT_SAY],
  ["input.n == null", { n: null }, HOLDS],
  ["tool == 'read'", {}, HOLDS],

  ["has(input.constructor) || 'toString' in input", {}, DOES_NOT],
  ["input.n > 100", { n: 5, constructor: "x" }, DOES_NOT],
  ["has(input.n) && input.n > 100", { n: 500, constructor: null }, HOLDS],
  ["input.constructor.name == 'Map'", { constructor: { name: "Map" } }, HOLDS],
  ["input.all.exists(it, it.n == 1)", { all: [{ n: 1, constructor: 1 }] }, HOLDS],
  ["input.to == {'n': 1} && size(input) == 2", { to: { n: 1 }, constructor: 1 }, HOLDS],
  ["has(input.n)", JSON.parse('{"__proto__": {"n": 1}}'), DOES_NOT],

  ["input.sql.matches('(?i:drop) ')", { sql: "DROP table" }, HOLDS],
  ["input.sql.matches(r'^\\w+\\\\A$')", { sql: "C\\A" }, HOLDS],
  ["input.sql.matches('^drop')", { sql: "select" }, DOES_NOT],
];

test("a rule holds, does not hold, or cannot be evaluated and refuses", async () => {
  const daemon = await startWith(["read"]);
  for (const [when, input, fate] of CASES) {
    const agent = await daemon.agent({ profile: asking(when) });
    const job = await agent.submit("read", input);
    expect.soft(await fateOf(daemon, job), `${when} on ${JSON.stringify(input)}`).toBe(fate);
  }
});

test("an input on which a rule would run for hours is refused, and the daemon goes on", async () => {
  const daemon = await startWith(["read"]);
  const many = Array.from({ length: 200_000 }, (_, index) => index);
  for (const [when, input] of [
    ["input.text.matches('^(a+)+$')", { text: `${"a".repeat(60)}!` }],
    ["input.to.exists(a, input.cc.exists(b, a == b + 0.5))", { to: many, cc: many }],
  ]) {
    const agent = await daemon.agent({ profile: asking(when) });
    const job = await agent.submit("read", input);
    await expectRefused(daemon, job, "tool_denied");
    expect(job.error.message).toContain("timed out");
  }
  const bystander = await daemon.agent();
  expect((await bystander.submit("read")).state).toBe("succeeded");
});

test("a rule that could never work as it reads is refused when it is added", async () => {
  const daemon = await startWith([]);
  for (const [when, cause] of [
    ["input.n >", "not valid CEL"],
    ["inptu.n > 1", "Unknown variable: inptu"],
    ["size(input)", "must give true or false"],
    ["input.sql.matches('[')", "JavaScript"],
    ["input.sql.matches('(?i)drop')", "(?i:"],
    ["input.sql.matches(r'\\Adrop')", "JavaScript"],
    ["input.all.exists(it, !it.matches('[[:alpha:]]'))", "JavaScript"],
    ["input.sql.matches(r'\\p{L}')", "JavaScript"],
  ]) {
    expect.soft((await errorOf(daemon.profile(asking(when)))).message, when).toContain(cause);
  }
});
