import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { expectBounds } from "../limits/bound.ts";
import { startProxy, whole } from "./proxy.ts";

const CHAT = "openai/chat/completions";
const bodyOf = (bytes) => Buffer.from('{"model":"flat"}'.padEnd(bytes));

async function accepted(responding) {
  const { status, text } = await whole(responding);
  if (status !== 200) throw new Error(text);
}

test("a request to a model has a size, and so has its reply", async () => {
  const { provider, agent } = await startProxy();
  const { post, open, jobs } = await agent();
  const closing = { headers: { connection: "close" } };
  const gzipped = { headers: { "content-encoding": "gzip" } };
  const withValues = (count) => `{"model":"flat","a\\",[{":[${"0,".repeat(count - 3)}0]}`;
  await expectBounds([
    ["model_request_bytes", (bytes) => accepted(post(CHAT, bodyOf(bytes), closing)), "limit of # bytes"],
    [
      "model_request_bytes",
      (bytes) => accepted(post(CHAT, gzipSync(bodyOf(bytes)), gzipped)),
      "limit of # bytes",
    ],
    ["model_request_values", (count) => accepted(post(CHAT, withValues(count))), "limit of # JSON values"],
  ]);
  expect(provider.turns.length).toBe(3);

  provider.script = ({ response }) => response.end(Buffer.alloc(LIMITS.model_reply_bytes + 1, " "));
  await expect(accepted(open("chat", { limit: 100 }))).rejects.toThrow("terminated");
  expect((await jobs())[0]).toMatchObject({ state: "failed", cost: 0.1 });
});

test("a session has only so many requests to models open, and others go on", async () => {
  const { provider, agent } = await startProxy();
  const [{ ask, post }, other] = await times(2, () => agent());
  /** Keeps that many requests open, and expects one more to be refused. */
  async function expectFull(count, request, words) {
    provider.script = () => {};
    const open = times(count, request);
    await until(() => provider.turns.length === count);
    const waiting = provider.turns.splice(0);
    provider.script = (turn) => turn.answer();
    expect(await ask("chat")).toMatchObject({ status: 429, text: expect.stringContaining(words) });
    expect((await other.ask("chat")).status).toBe(200);
    for (const turn of waiting) turn.answer();
    expect(new Set((await open).map(({ status }) => status))).toEqual(new Set([200]));
    provider.turns.length = 0;
  }
  const { model_requests_per_session: most, model_request_bytes_per_session: mostBytes } = LIMITS;
  await expectFull(most, () => ask("chat", { stream: true }), `${most} requests`);
  const large = bodyOf(LIMITS.model_request_bytes);
  await expectFull(mostBytes / large.length, () => whole(post(CHAT, large)), `${mostBytes} bytes`);
});

test("a client that does not read holds its provider back", async () => {
  const { agent, held } = await startProxy();
  const { open } = await agent();
  const { turn, pending } = await held(() => open("messages", { stream: true }));
  const event = { type: "ping", padding: "x".repeat(1 << 20) };
  const drained = () =>
    new Promise((resolve) => {
      turn.response.once("drain", () => resolve(true));
      setTimeout(resolve, 500, false);
    });
  let megabytes = 0;
  do turn.write([event]);
  while (++megabytes < 100 && (await drained()));
  expect(megabytes).toBeLessThan(100);
  turn.answer();
  expect((await whole(pending)).text).toContain("message_stop");
});
