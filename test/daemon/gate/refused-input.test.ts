// A call that is refused at the gate costs the daemon's disk next to nothing.
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { tool } from "../../support/tools.ts";

const text = "😀".repeat(750_000);

test("large refused calls keep a digest and a prefix, whatever refused them", async () => {
  const daemon = await startDaemon({
    tools: { echo: tool(), risky: tool({ unsafe: true }), strict: tool({ input: { type: "array" } }) },
  });
  const agent = await daemon.agent({ profile: { guards: { max_consecutive_failures: 3 } } });
  const storedBytes = () =>
    ["toolward.db", "toolward.db-wal"].reduce((sum, name) => sum + statSync(join(daemon.home, name)).size, 0);
  const before = storedBytes();
  const refusals = [
    ["nothing", "unknown_tool"],
    ["strict", "invalid_input"],
    ["risky", "unsafe_tool"],
    ...Array(7).fill(["echo", "breaker_open"]),
  ];
  const digests = new Set();
  for (const [n, [name, code]] of refusals.entries()) {
    const input = { text, n };
    const job = await agent.submit(name, input);
    await expectRefused(daemon, job, code);
    const kept = (await agent.call("job.get", { id: job.id })).input;
    expect(JSON.stringify(kept).length).toBeLessThan(2000);
    expect(kept.bytes).toBe(Buffer.byteLength(JSON.stringify(input)));
    expect(JSON.stringify(input).startsWith(kept.prefix) && kept.prefix.isWellFormed()).toBe(true);
    expect((await daemon.events({ job: job.id, type: "job.denied" }))[0].context.digest).toBe(kept.digest);
    digests.add(kept.digest);
  }
  expect(digests.size).toBe(10);
  expect(storedBytes() - before).toBeLessThan(2 ** 21);

  const small = await agent.submit("echo", { text: "short" });
  expect((await agent.call("job.get", { id: small.id })).input).toEqual({ text: "short" });
});

test("the key of such a call still names its whole input", async () => {
  const daemon = await startDaemon({ tools: { risky: tool({ unsafe: true }) } });
  const agent = await daemon.agent();
  const submit = (last) => agent.submit("risky", { text, last }, { idempotency_key: "once" });
  const { id } = await submit(1);
  await daemon.crashAndRestart();
  expect(await submit(1)).toMatchObject({ id, state: "denied" });
  await expect(submit(2)).rejects.toMatchObject({ kind: "conflict" });
  expect((await daemon.cli(["job", "show", id])).stdout).toMatch(/refused.*only its start/);
});

test("a replay judges such a call only where no rule would read its input", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  const agent = await daemon.agent({ profile: { guards: { tool_denylist: ["echo"] } } });
  const { id } = await agent.submit("echo", { text, drop: true });
  expect(await daemon.call("policy.replay", { profile: "auto" })).toMatchObject({
    replayed: 1,
    differences: [{ job: id, would_be: { decision: "allow" } }],
  });
  // biome-ignore lint/suspicious/noThenProperty: a key of a rule
  const profile = await daemon.profile({ guards: { rules: [{ when: "has(input.drop)", then: "deny" }] } });
  expect(await daemon.call("policy.replay", { profile })).toEqual({
    replayed: 0,
    skipped: 1,
    differences: [],
  });
  expect((await daemon.cli(["policy", "replay", "--profile", profile])).stdout).toMatch(/1 .*not judged/);
});
