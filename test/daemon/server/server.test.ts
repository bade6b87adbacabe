// Who may connect, what each token may do and see, and what becomes of bad frames.
import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import WebSocket from "ws";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { METHODS } from "../../../runtime/protocol/methods.ts";
import { startDaemon } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";
import { rawSocket, request } from "../../support/wire.ts";

/** Listed again here, so that a slip in the table of methods cannot open one to agents unnoticed. */
const FOR_AGENTS =
  `status tool.list tool.wait session.get session.identify plan.create plan.get plan.list plan.close plan.export job.submit
  job.get job.cancel job.list approval.list approval.get cost.record cost.report events.subscribe events.list
  policy.explain plan.discard plan.diff plan.patch plan.checkpoints plan.rollback plan.merge plan.apply`.split(
    /\s+/,
  );

/** The HTTP status with which the daemon answers a handshake. */
function handshake(url, headers) {
  const socket = new WebSocket(url, { headers }).on("error", () => {});
  return new Promise((resolve) => {
    socket.on("open", () => resolve(101));
    socket.on("unexpected-response", (_, response) => resolve(response.statusCode));
  }).finally(() => socket.terminate());
}

test("a connection needs a live token, a loopback Host and no foreign Origin", async () => {
  const daemon = await startDaemon();
  const { url, port, home } = daemon;
  const { id, token } = await daemon.call("session.create");
  const authorization = `Bearer ${token}`;
  for (const [status, headers] of [
    [101, { authorization }],
    [101, { authorization, host: `localhost:${port}`, origin: `http://localhost:${port}` }],
    [401, {}],
    [401, { authorization: "Bearer " }],
    [401, { authorization: `${authorization}x` }],
    [401, { authorization: `Basic ${token}` }],
    [403, { authorization, host: `example.test:${port}` }],
    [403, { authorization, host: `localhost.example.test:${port}` }],
    [403, { authorization, origin: "https://example.test" }],
    [403, { authorization, origin: "http://localhost:1" }],
    [403, { authorization, origin: "null" }],
  ]) {
    expect(await handshake(url, headers), JSON.stringify(headers)).toBe(status);
  }
  expect(await handshake(`${url}?token=${token}`, {})).toBe(401);
  expect(await handshake(`${url}/more`, { authorization })).toBe(404);

  const { socket } = await rawSocket(daemon, token);
  const [[code]] = await Promise.all([once(socket, "close"), daemon.call("session.revoke", { id })]);
  expect([code, await handshake(url, { authorization })]).toEqual([1008, 401]);

  expect(statSync(home).mode & 0o777).toBe(0o700);
  expect(statSync(join(home, "operator.token")).mode & 0o777).toBe(0o600);
  const stored = ["toolward.db", "toolward.db-wal"].map((name) => readFileSync(join(home, name), "latin1"));
  for (const secret of [token, daemon.operatorToken])
    expect([...stored, daemon.output].join().includes(secret)).toBe(false);

  expect(new URL(url).hostname).toBe("127.0.0.1");
  // Where /proc lists a process's sockets, check the address there and not only as the daemon reports it.
  const table = `/proc/${daemon.pid}/net/tcp`;
  if (existsSync(table)) {
    const listening = new RegExp(`(\\w+):${port.toString(16).padStart(4, "0")} 0+:0000 0A`, "gi");
    const addresses = [...readFileSync(table, "latin1").matchAll(listening)].map(([, address]) => address);
    expect(addresses).toEqual(["0100007F"]);
  }
});

test("an agent may call only its own methods, and every method refuses a key that it does not know", async () => {
  const daemon = await startDaemon();
  const agent = await daemon.agent();
  const { audit } = await daemon.call("status");
  for (const method of Object.keys(METHODS)) {
    const kindFor = (caller) => caller.call(method, { surplus: 1 }).catch(({ kind }) => kind);
    expect(await kindFor(agent), method).toBe(FOR_AGENTS.includes(method) ? "invalid_params" : "forbidden");
    expect(await kindFor(daemon), method).toBe("invalid_params");
  }
  await expect(agent.call("plan.create", { profile: "full-auto" })).rejects.toMatchObject({
    kind: "forbidden",
  });
  expect((await daemon.call("status")).audit).toEqual(audit);
});

test("to an agent, another session's things do not exist", async () => {
  const daemon = await startDaemon({ tools: { asks: tool({ requires_approval: true }) } });
  const [owner, nosy] = await times(2, () => daemon.agent());
  const job = await owner.submit("asks");
  await owner.call("cost.record", { plan: owner.plan.id, amount: 3, label: "model" });
  const theirs = { session: owner.session.id, plan: owner.plan.id, job: job.id, approval: job.approval };
  const required = {
    id: nosy.plan.id,
    plan: nosy.plan.id,
    tool: "asks",
    amount: 1,
    label: "model",
    checkpoint: "any",
    client: "any",
  };

  let tried = 0;
  for (const method of FOR_AGENTS) {
    const { shape } = METHODS[method].params;
    const base = Object.entries(required).filter(
      ([key]) => shape[key]?.safeParse(undefined).success === false,
    );
    for (const key of ["id", "session", "plan", "job"].filter((name) => name in shape)) {
      const id = theirs[key === "id" ? method.split(".")[0] : key];
      await expect(
        nosy.call(method, { ...Object.fromEntries(base), [key]: id }),
        method,
      ).rejects.toMatchObject({
        kind: "not_found",
        message: expect.stringMatching(/^There is no /),
      });
      tried++;
    }
  }
  expect(tried).toBeGreaterThan(20);

  const lists = ["status", "plan.list", "job.list", "approval.list", "cost.report", "events.list"];
  const seen = await Promise.all(lists.map((method) => nosy.call(method)));
  for (const id of Object.values(theirs)) expect(JSON.stringify(seen)).not.toContain(id);
  expect(seen[0]).toMatchObject({ approvals: { pending: 0 }, spend: { total: 0, today: 0 }, hosts: [] });
  expect((await owner.call("job.get", { id: job.id })).state).toBe("awaiting_approval");
});

test("a bad frame gets an error that names the cause, and the connection keeps serving", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  const agent = await daemon.agent();
  const { exchange, socket } = await rawSocket(daemon, agent.session.token);
  const submit = (params) => request("job.submit", { plan: agent.plan.id, tool: "echo", ...params });
  const nested = (depth) =>
    JSON.stringify(submit({ input: "X" })).replace('"X"', "[".repeat(depth) + "]".repeat(depth));
  const notUtf8 = Buffer.from(JSON.stringify(submit({ input: { text: "\xff" } })), "latin1");

  for (const [frame, id, code, cause] of [
    ['{"jsonrpc":', null, -32700, "not valid JSON"],
    ["", null, -32700, "not valid JSON"],
    [notUtf8, null, -32700, "UTF-8"],
    ["null", null, -32600, "is an object"],
    ["7", null, -32600, "is an object"],
    [{ id: 1, method: "status" }, 1, -32600, "jsonrpc"],
    [request(7), 1, -32600, "method"],
    [request("status", {}, {}), null, -32600, "The id"],
    [[], null, -32600, "batch"],
    [Array(LIMITS.batch_requests + 1).fill(request("status")), null, -32600, "batch"],
    [request("job.sumbit"), 1, -32601, "job.submit"],
    [request("constructor"), 1, -32601, "no method"],
    [request("status", [1]), 1, -32602, "expected object"],
    [request("job.get", {}), 1, -32602, "id: is required"],
    [submit({ tool: 7 }), 1, -32602, "tool: expected string, got 7"],
    [submit({ wait_ms: -1 }), 1, -32602, "wait_ms"],
    [submit({ wait: 1 }), 1, -32602, "wait: unknown key"],
    [nested(LIMITS.json_depth + 1), 1, -32600, "nested"],
    [nested(200_000), 1, -32600, "nested"],
    [submit({ input: { text: "é".repeat(LIMITS.input_bytes / 2) } }), 1, -32004, "input is larger"],
    [submit({ input: { text: "x".repeat(LIMITS.frame_bytes) } }), 1, -32004, "too large"],
  ]) {
    expect(await exchange(frame)).toMatchObject({
      id,
      error: { code, message: expect.stringContaining(cause) },
    });
  }
  expect((await agent.call("job.list")).jobs).toEqual([]);

  const notification = { jsonrpc: "2.0", method: "nothing" };
  socket.send(JSON.stringify(notification));
  expect(await exchange([submit({ input: { n: 1 } }), notification, 7])).toMatchObject([
    { id: 1, result: { output: { n: 1 } } },
    { id: null, error: { code: -32600 } },
  ]);

  for (const [frame, closeCode] of [
    [notUtf8, 1007],
    [Buffer.alloc(LIMITS.frame_bytes * 4 + 1, " "), 1009],
  ]) {
    const doomed = (await rawSocket(daemon, agent.session.token)).socket;
    doomed.on("error", () => {}).send(frame, { binary: false });
    expect(await new Promise((resolve) => doomed.on("close", resolve))).toBe(closeCode);
  }
  expect((await exchange(submit({}))).result.state).toBe("succeeded");
});

test("a call in a batch reaches the gate before the requests that follow it", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  const { exchange } = await rawSocket(daemon);
  const { id: session } = await daemon.call("session.create");
  const { id } = await daemon.call("plan.create", { session });
  const submit = request("job.submit", { plan: id, tool: "echo", input: {}, wait_ms: 0 }, 1);
  await exchange([submit, request("plan.close", { id }, 2)]);
  expect(await daemon.events({ type: "job.admitted" })).toHaveLength(1);
});

test("the answer to a batch is bounded, however large its parts", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  const { id } = await (await daemon.agent()).submit("echo", { text: "x".repeat(2 ** 20) });
  const { exchange } = await rawSocket(daemon);
  const answers = await exchange(await times(20, (n) => request("job.get", { id }, n)));
  const outcomes = answers.map(({ result, error }) => result?.state ?? error.data.kind);
  expect(answers.map((answer) => answer.id)).toEqual([...Array(20).keys()]);
  expect([outcomes[0], outcomes[19]]).toEqual(["succeeded", "limit_exceeded"]);
});
