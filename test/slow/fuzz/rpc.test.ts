// Whatever comes over the socket gets one well-formed answer, which reveals nothing of another session.
import { isUtf8 } from "node:buffer";
import { on } from "node:events";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { METHODS } from "../../../runtime/protocol/methods.ts";
import { startDaemon } from "../../support/daemon.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { rawSocket, request } from "../../support/wire.ts";
import { awkward, fitting, LONG_ENOUGH, mangled, mutated, sample } from "./generators.ts";

/** The error codes that blame the request, and not the daemon. */
const DESERVED = [-32700, -32600, -32601, -32602, -32001, -32002, -32003, -32004];
const CANARY = "known to the bystander alone";
const SECRET = "the value of a secret";

/** `@pln2` stands for the third newest plan that the sender has heard of. */
const ids = (kind) => [0, 0, 1, 2, 5].map((age) => `@${kind}${age}`);
const KINDS = {
  session: "ses",
  plan: "pln",
  plan_profile: "pln",
  job: "job",
  unknown_job: "job",
  approval: "apr",
};
const PROFILES = ["auto", "ci", "one", "two"];

const wordsFor = (method) => ({
  id: ids(KINDS[method.split(".")[0]] ?? "pln"),
  ...{ session: ids("ses"), plan: ids("pln"), job: ids("job"), parent: ids("job"), ids: ids("apr") },
  ...{ profile: PROFILES, extends: PROFILES, allowed_profiles: PROFILES, checkpoint: ids("chk") },
  ...{ tool: ["echo", "asks", "fs.write"], when: ["true", "input.n > 1", "input.matches('(')"] },
  ...{ input: [{}, { fail: 1 }, { path: "a", content: "b" }], workspace: ["/"], head: ["0".repeat(64)] },
  ...{ name: ["one", "two"], value: [SECRET], hosts: ["localhost"], type: ["job.denied"], action: ["one"] },
});

async function setUp(isAgent) {
  const tools = { echo: tool({ cost: 0.01 }), asks: tool({ requires_approval: true }) };
  const daemon = await startDaemon({ tools, config: { actions: { one: {} } } });
  const workspace = scratch();
  const bystander = await daemon.agent();
  const theirs = await bystander.submit("asks", { CANARY });
  const agent = await daemon.agent({ workspace, profile: NO_BREAKER });
  await daemon.call("secret.set", { name: "KEPT", value: SECRET, hosts: ["localhost"] });
  const hidden = [daemon.operatorToken, SECRET, bystander.session.token, ...(isAgent ? [CANARY] : [])];
  const known = new Set([bystander.session.id, bystander.plan.id, theirs.id, theirs.approval]);
  known.add(agent.session.id).add(agent.plan.id);

  const { socket } = await rawSocket(daemon, isAgent ? agent.session.token : daemon.operatorToken);
  const frames = on(socket, "message", { close: ["close"] });
  async function nextAnswer() {
    for (;;) {
      const text = `${(await frames.next()).value[0]}`;
      expect(hidden.filter((it) => text.includes(it))).toEqual([]);
      const message = JSON.parse(text);
      if (message.method === "event") continue;
      for (const [, id] of text.matchAll(/"(?:id|approval)":"([a-z]{3}_\w+)"/g)) known.add(id);
      return message;
    }
  }

  /** Fills in ids, keeps every path inside the scratch folder, and makes every wait short. */
  function tamed(key, value) {
    if (key === "wait_ms" && typeof value === "number" && value > 5 && value <= LIMITS.wait_ms) return 5;
    if (typeof value !== "string") return value;
    if (/^[/~]/.test(value)) return join(workspace, value.replaceAll("..", ""));
    const [, kind, age] = /^@([a-z]{3})(\d)$/.exec(value) ?? [];
    const found = kind ? [...known].filter((id) => id.startsWith(kind)) : [];
    return found.at(-1 - (age % found.length)) ?? value;
  }

  async function expectHealthy() {
    expect(daemon.output).not.toMatch(/"level":[56]0/);
    await daemon.call("daemon.resume");
    expect((await (await daemon.agent()).submit("echo")).state).toBe("succeeded");
    if (isAgent) expect(await bystander.call("job.get", { id: theirs.id })).toMatchObject(theirs);
  }
  return { socket, nextAnswer, tamed, expectHealthy, agent };
}

function expectWellFormed(answer, sent) {
  expect(answer, sent).toEqual({
    jsonrpc: "2.0",
    id: expect.toBeOneOf([null, expect.any(String), expect.any(Number)]),
    ...("result" in answer
      ? { result: expect.any(Object) }
      : {
          error: { code: expect.toBeOneOf(DESERVED), message: expect.any(String), data: expect.any(Object) },
        }),
  });
}

test.each(["agent", "operator"])("every method takes the %s's mutated params", LONG_ENOUGH, async (role) => {
  const { socket, nextAnswer, tamed, expectHealthy } = await setUp(role === "agent");
  const calls = Object.entries(METHODS).map(([method, { params, role: needed }]) => {
    const fits = fitting(params, wordsFor(method));
    const makes = /submit|create/.test(method) ? 4 : 1;
    return {
      weight: role === "agent" && needed === "operator" ? 1 : 8 * makes,
      arbitrary: fc.tuple(fc.constant(method), fc.oneof(fits, mutated(fits))),
    };
  });
  const succeeded = new Set();
  for (const [id, [method, params]] of (await sample(fc.oneof(...calls), 1000)).entries()) {
    const waits = method === "job.submit" ? { wait_ms: params.wait_ms ?? 5 } : {};
    const sent = JSON.stringify(request(method, { ...params, ...waits }, id), tamed);
    socket.send(sent);
    const answer = await nextAnswer();
    expectWellFormed(answer, sent);
    expect(answer.id, sent).toBe(id);
    if (!answer.result) continue;
    // Amounts that each fit can add up to a total that does not.
    const misfits = METHODS[method].result.safeParse(answer.result).error?.issues ?? [];
    expect(
      misfits.filter(({ code }) => code !== "too_big"),
      sent,
    ).toEqual([]);
    succeeded.add(method);
  }
  const allowed = Object.values(METHODS).filter((it) => role === "operator" || it.role === "anyone");
  expect(succeeded.size, "the methods that got past validation").toBeGreaterThan(allowed.length * 0.7);
  await expectHealthy();
});

/** By JSON-RPC's rules, all but well-formed notifications are answered. */
function answersOwed(frame) {
  const isNotification = (it) => it?.jsonrpc === "2.0" && typeof it.method === "string" && !("id" in it);
  try {
    const message = isUtf8(frame) ? JSON.parse(`${frame}`) : undefined;
    const requests = Array.isArray(message) && message.length > 0 ? message : [message];
    return requests.filter((it) => !isNotification(it)).length;
  } catch {
    return 1;
  }
}

test(
  "every frame gets the answers that it is owed, whatever its bytes or structure",
  LONG_ENOUGH,
  async () => {
    const { socket, nextAnswer, expectHealthy, agent } = await setUp(true);
    const one = fc.constantFrom(
      request("status"),
      request("plan.get", { id: agent.plan.id }, "text"),
      request("job.submit", { plan: agent.plan.id, tool: "echo", input: { list: [1.5, "é\n"] } }),
      { jsonrpc: "2.0", method: "job.list", params: {} },
    );
    const valid = fc.oneof(one, fc.array(one, { maxLength: 3 }));
    const frames = fc.oneof(
      mangled(valid.map((it) => JSON.stringify(it))),
      fc.oneof(mutated(valid, 3), mutated(valid), awkward).map((it) => Buffer.from(JSON.stringify(it))),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    );
    for (const frame of await sample(frames, 1000)) {
      socket.send(frame, { binary: !isUtf8(frame) });
      if (answersOwed(frame) === 0) continue;
      const answers = [await nextAnswer()].flat();
      expect(answers, `${frame}`).toHaveLength(answersOwed(frame));
      for (const answer of answers) expectWellFormed(answer, `${frame}`);
    }
    socket.send(JSON.stringify(request("job.submit", { plan: agent.plan.id, tool: "echo" }, "last")));
    expect(await nextAnswer()).toMatchObject({ id: "last", result: { state: "succeeded" } });
    await expectHealthy();
  },
);
