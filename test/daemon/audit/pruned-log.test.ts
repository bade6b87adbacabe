// P7: a prune and tampering cannot be mistaken for each other, and no reader silently misses pruned events.
import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { close, pruneAll } from "../../support/history.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";
import { rawSocket, request, runSql } from "../../support/wire.ts";

const say = { code: "export function execute({ n }, ctx) { while (n--) ctx.log('x'.repeat(4000)); }" };
const tools = { echo: tool(), say };
const PRUNED = { kind: "conflict", message: expect.stringContaining("pruned") };

test("verify tells a prune from a removed prefix, and vouches for no head that is gone", async () => {
  const daemon = await startDaemon({ tools });
  const verify = (head) => daemon.call("audit.verify", { head: head?.hash });
  const { head: older } = await verify();
  const agent = await daemon.agent();
  await agent.submit("echo");
  await close(daemon, agent);

  runSql(daemon, "UPDATE events SET type = type || '!' WHERE seq = 2");
  await expect(pruneAll(daemon)).rejects.toThrow("hide a broken chain: event 2");
  runSql(daemon, "UPDATE events SET type = rtrim(type, '!') WHERE seq = 2");
  const { anchor, head } = await pruneAll(daemon);
  await times(3, () => daemon.call("session.create"));

  for (const saved of [undefined, anchor, head])
    expect(await verify(saved)).toMatchObject({ ok: true, events: 4, pruned: { through: anchor.seq } });
  expect((await daemon.cli(["audit", "verify"])).stdout).toContain(
    `Those up to ${anchor.seq} were pruned on`,
  );
  expect(await daemon.cli(["audit", "verify", "--head", older.hash])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`older than event ${anchor.seq} and was pruned`),
  });

  const lines = (await daemon.cli(["audit", "export"])).stdout.trimEnd().split("\n");
  const rehashed = lines.reduce(
    (previous, line) => hash("sha256", previous + line.slice(0, line.lastIndexOf(',"hash":'))),
    JSON.parse(lines[0]).context.anchor.hash,
  );
  expect(rehashed).toBe((await verify()).head.hash);
  expect(await daemon.cli(["audit", "export", "--after", "1"])).toMatchObject({ code: 1, stdout: "" });

  // Forges a prune: the same changes to the tables, but no record of it in the chain.
  const moveAnchor = `UPDATE log_anchor SET (seq, hash) = (SELECT seq, hash FROM events WHERE seq = ${head.seq})`;
  runSql(daemon, moveAnchor);
  expect(await verify()).toMatchObject({ ok: false });
  runSql(daemon, `DELETE FROM events WHERE seq <= ${head.seq}`);
  expect(await verify()).toMatchObject({
    ok: false,
    problem: { message: expect.stringContaining("no such prune") },
  });
  await daemon.stop();
});

test("a real prune is no cover for removing more", async () => {
  const daemon = await startDaemon();
  await daemon.agent();
  const { anchor } = await pruneAll(daemon);
  const next = anchor.seq + 1;
  const row = `FROM events WHERE seq = ${next}`;
  runSql(daemon, `UPDATE log_anchor SET (seq, hash) = (SELECT seq, hash ${row}); DELETE ${row}`);
  await daemon.stop();
  expect((await daemon.cli(["audit", "verify"])).stdout).toContain(`up to ${next} are missing`);
});

test("a reader who would miss an event is refused or cut off, and any other goes on", async () => {
  const daemon = await startDaemon({ tools });
  const [idle, busy] = await times(2, () => daemon.agent());
  await close(daemon, idle);
  const lastOfIdle = (await idle.call("events.list")).events.at(-1).seq;
  const [stalled, live] = await times(2, () => rawSocket(daemon));
  for (const { exchange } of [stalled, live]) await exchange(request("events.subscribe"));
  stalled.socket.pause();
  // Far more than the kernel's socket buffers hold.
  await times(16, () => busy.submit("say", { n: 480 }));
  await close(daemon, busy);
  const { audit } = await daemon.call("status");
  await until(() => live.events.length === audit.seq);
  const { anchor, head } = await pruneAll(daemon);

  const hasNoGap = ({ events }) => events.every(({ seq }, at) => seq === at + 1);
  stalled.socket.resume();
  await until(() => stalled.socket.readyState === stalled.socket.CLOSED);
  await until(() => live.events.length === head.seq);
  expect([hasNoGap(stalled), hasNoGap(live)]).toEqual([true, true]);
  for (const method of ["events.subscribe", "events.list"]) {
    await expect(daemon.call(method, { after: stalled.events.length })).rejects.toMatchObject(PRUNED);
    await expect(idle.call(method, { after: lastOfIdle - 1 })).rejects.toMatchObject(PRUNED);
    expect(await idle.call(method, { after: lastOfIdle })).toMatchObject({ pruned_through: lastOfIdle });
  }

  const [fresh, ofIdle] = [await rawSocket(daemon), await rawSocket(daemon, idle.session.token)];
  expect((await fresh.exchange(request("events.subscribe"))).result.pruned_through).toBe(anchor.seq);
  await ofIdle.exchange(request("events.subscribe", { after: lastOfIdle }));
  await idle.call("plan.create");
  await expect.poll(() => fresh.events.map(({ type }) => type)).toEqual(["audit.pruned", "plan.created"]);
  await expect.poll(() => ofIdle.events.map(({ type }) => type)).toEqual(["plan.created"]);
});
