// The limits on one request, on its answer, and on how much requests can store.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { burstingSocket } from "../../support/unruly-clients.ts";
import { rawSocket, request } from "../../support/wire.ts";
import { expectBounds, growing, list, outcomeOf, outputOf, text } from "./bound.ts";

test("each field of a request is accepted at its limit, and refused past it", async () => {
  const daemon = await startDaemon();
  const { session, call } = await daemon.agent();
  const create = (params) => daemon.call("session.create", params);
  const secret = (params) =>
    daemon.call("secret.set", { name: "key", value: "sesame", hosts: ["example.com"], ...params });
  const confirm = (required_confirmations) => call("plan.create", { guardrails: { required_confirmations } });
  // biome-ignore lint/suspicious/noThenProperty: a rule's field
  const rule = (n) => ({ tool: `tool${n}`, then: "deny" });
  const hide = (glob) => daemon.profile({ guards: { hidden_paths: [glob] } });
  const folder = scratch();
  const { revision } = await call("tool.list");

  await expectBounds([
    ["name_chars", (n) => create({ name: text(n) }), "name: expected string to have <=# characters"],
    ["note_chars", (n) => daemon.profile({ description: text(n) }), "<=# characters"],
    ["usd", (max_cost) => daemon.call("session.update", { id: session.id, max_cost }), "to be <=#"],
    ["wait_ms", (wait_ms) => call("tool.wait", { revision: `not ${revision}`, wait_ms }), "to be <=#"],
    ["page_rows", (limit) => call("job.list", { limit }), "limit: expected number to be <=#"],
    ["list_entries", (n) => secret({ hosts: list(n, (at) => `h${at}.example.com`) }), "<=# items"],
    ["given_path_chars", (n) => create({ workspace: folder.padStart(n, "/") }), "<=# characters"],
    ["host_chars", (n) => secret({ hosts: ["example.com".padStart(n, "sub.")] }), "<=# characters"],
    ["secret_name_chars", (n) => secret({ name: text(n) }), "expected up to # letters"],
    ["secret_chars", (n) => secret({ value: text(n) }), "to # printable"],
    ["confirmations", (n) => confirm(list(n, (at) => `tool${at}`)), "<=# items"],
    ["rules", (n) => daemon.profile({ guards: { rules: list(n, rule) } }), "<=# items"],
    // Two stars count as 400 ways to match, and each alternative in braces multiplies that.
    ["glob_ways", (n) => confirm([`*.*{${list(Math.ceil(n / 400), String)}}`]), "too many * and {a,b}"],
    ["hidden_glob_stars", (n) => hide("a*".repeat(n)), "at most # * in a name"],
    ["hidden_glob_globstars", (n) => hide(`${"a/**/".repeat(n)}b`), "and # **/"],
    ["hidden_glob_choices", (n) => hide(`{${list(n, String)}}`), "more than # globs"],
  ]);

  const shortest = LIMITS.secret_min_chars;
  await secret({ value: text(shortest) });
  expect(await outcomeOf(() => secret({ value: text(shortest - 1) }))).toContain(
    `one line of ${shortest} to`,
  );

  for (const mistakes of [LIMITS.faults, LIMITS.faults + 1]) {
    const { message } = await create({ allowed_profiles: list(mistakes, Number) }).catch((error) => error);
    expect(message.match(/expected string/g)).toHaveLength(LIMITS.faults);
  }
});

test("a frame, a batch and an input are accepted at their limits, and refused past them", async () => {
  const daemon = await startDaemon({ tools: { swallow: { code: "export function execute() {}" } } });
  const agent = await daemon.agent();
  const { exchange } = await rawSocket(daemon, agent.session.token);
  const send = async (frame) => {
    for (const { error } of [await exchange(frame)].flat()) if (error) throw error;
  };
  const swallow = (input) => outputOf(agent.submit("swallow", input));
  const nested = (depth) => (depth === 0 ? 0 : { inner: nested(depth - 1) });
  await expectBounds([
    ["frame_bytes", (n) => send(JSON.stringify(request("status")).padEnd(n)), "the limit is #"],
    ["batch_requests", (n) => send(list(n, (id) => request("session.get", {}, id))), "1 to # requests"],
    ["input_bytes", (n) => swallow({ a: text(n - '{"a":""}'.length) }), "limit of # bytes"],
    ["json_depth", (n) => swallow(nested(n)), "more than # levels deep"],
  ]);
});

test("a batch's answer takes large parts up to its limit, and after that only small ones", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  const { submit } = await daemon.agent();
  const { exchange } = await rawSocket(daemon);
  const parts = 8;
  const part_bytes = LIMITS.batch_answer_bytes / parts;
  /** An answer repeats its request's id, so a long id pads it to an exact size. */
  const getter = async (input) => {
    const { id } = await submit("echo", input);
    const bare = JSON.stringify(await exchange(request("job.get", { id }, ""))).length;
    return (bytes) => request("job.get", { id }, text(bytes - bare));
  };
  const [large, small] = [await getter({ a: text(part_bytes / 2 - 1000) }), await getter({})];
  const { small_answer_bytes } = LIMITS;
  const answers = await exchange([
    ...list(parts, () => large(part_bytes)),
    small(small_answer_bytes + 1),
    small(small_answer_bytes),
  ]);
  expect(answers.map(({ result, error }) => result?.state ?? error.message)).toEqual([
    ...list(parts, () => "succeeded"),
    expect.stringContaining("does not fit the batch's"),
    "succeeded",
  ]);
});

test("secrets, profiles and a profile's ancestors are bounded in number", async () => {
  const daemon = await startDaemon();
  const secret = (n) => daemon.call("secret.set", { name: `s${n}`, value: "sesame", hosts: ["example.com"] });
  const safety = (n) => daemon.call("safety_profile.add", { profile: { name: `p${n}` } });
  const heir = (n) => daemon.profile({ name: `heir${n}`, extends: n === 0 ? "auto" : `heir${n - 1}` });
  await expectBounds([
    ["secrets", growing(secret), "There may be # secrets"],
    ["profiles", growing(safety), "There may be # safety profiles"],
    ["extends_depth", growing(heir, 1), "more than # deep"],
  ]);
  // Replacing an entry is still allowed at the limit.
  await Promise.all([secret(0), safety(0)]);
});

test("a session's open plans are bounded, and closing one makes room", async () => {
  const daemon = await startDaemon();
  const { plan, call } = await daemon.agent();
  const open = (n) => n === 0 || call("plan.create");
  await expectBounds([["open_plans_per_session", growing(open), "may have # open plans"]]);
  await call("plan.close", { id: plan.id });
  expect(await outcomeOf(() => call("plan.create"))).toBe("accepted");
});

async function withLog(lines, line) {
  const code = "export function execute({ lines, line }, { log }) { while (lines--) log(line); }";
  const daemon = await startDaemon({ tools: { chatty: { code } } });
  const { submit } = await daemon.agent();
  const each = LIMITS.log_lines_per_attempt;
  await times(Math.ceil(lines / each), () => outputOf(submit("chatty", { lines: each, line })));
  return daemon;
}

test("a page ends at its size in bytes, and its cursor leads to the rest", async () => {
  const daemon = await withLog(2000, text(4000));
  const query = { type: "job.log", limit: LIMITS.page_rows };
  const first = await daemon.call("audit.search", query);
  const sizes = first.events.map((event) => JSON.stringify(event).length);
  const bytes = sizes.reduce((sum, size) => sum + size);
  expect(bytes).toBeGreaterThan(LIMITS.page_bytes);
  expect(bytes - sizes.at(-1)).toBeLessThanOrEqual(LIMITS.page_bytes);
  const rest = await daemon.call("audit.search", { ...query, cursor: first.next_cursor });
  expect(first.events.length + rest.events.length).toBe(2000);
});

test("in a long log a search looks only so far back, and a token's further long reads wait", async () => {
  const daemon = await withLog(LIMITS.searched_events, "line");
  const query = { type: "session.created" };
  const [{ seq }] = await daemon.events(query);
  const searchFrom = (distance) => daemon.call("audit.search", { ...query, cursor: seq + distance });
  expect((await searchFrom(LIMITS.searched_events)).events).toMatchObject([{ seq }]);
  expect(await searchFrom(LIMITS.searched_events + 1)).toEqual({ events: [], next_cursor: seq + 1 });

  const firstAnswerAfter = async (searches) => {
    const { burst, answers } = await burstingSocket(daemon, daemon.operatorToken);
    const quick = request("events.list", { limit: 1 }, "quick");
    burst(searches + 1, (n) =>
      n < searches ? request("audit.search", { text: "nowhere" }, "search") : quick,
    );
    await until(() => answers.length > searches);
    return /"id":"(\w+)"/.exec(answers[0])[1];
  };
  expect(await firstAnswerAfter(LIMITS.long_reads_per_token - 1)).toBe("quick");
  expect(await firstAnswerAfter(LIMITS.long_reads_per_token)).toBe("search");
});

test("an input that takes too long to check against a pattern is refused for that", async () => {
  const input = { type: "object", properties: { text: { type: "string", pattern: "^(a+)+$" } } };
  const { submit } = await (await startDaemon({ tools: { picky: tool({ input }) } })).agent();
  // Without the time limit, the check would backtrack for several seconds and then report a mismatch.
  const { error } = await submit("picky", { text: `${"a".repeat(30)}!` });
  expect(error.message).toContain(`could not be checked within ${LIMITS.pattern_check_ms} ms`);
  expect((await submit("picky", { text: "aaa" })).state).toBe("succeeded");
}, 120_000);
