// Hosts that the operator has approved with `remember`. Names under .test lead to the test's own server.
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { anotherPlan, remember } from "../../support/grants.ts";
import { startServer } from "../../support/http.ts";
import { startOffline, startTcpServer } from "../../support/jail-network.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";

shareDaemons();

/** Whether a command of the agent's gets an answer from the host, through the proxy. */
async function reaches(agent, host) {
  const { output } = await agent.submit("shell.exec", { command: `curl -sf --noproxy '' http://${host}/` });
  return output.exit_code === 0;
}

const waitingOf = async (daemon, { session }) =>
  (await daemon.call("approval.list", { session: session.id })).approvals;

test("a host that is remembered for a project is reached by its later sessions, and by no others", async () => {
  const [daemon, server, other] = await Promise.all([startOffline(), startServer(), startServer()]);
  const workspace = scratch();
  const [first, second, stranger] = await Promise.all(
    [workspace, workspace, scratch()].map((it) => daemon.agent({ workspace: it })),
  );
  for (const agent of [first, second, stranger]) expect(await reaches(agent, server.host)).toBe(false);
  const [[asked], [same]] = [await waitingOf(daemon, first), await waitingOf(daemon, second)];
  expect(asked).toMatchObject({ kind: "host", can_remember: ["plan", "session", "project"] });
  expect(server.requests).toEqual([]);

  const { grant, also_answered } = await remember(daemon, asked.id, "project");
  expect(also_answered).toEqual([same.id]);
  await daemon.call("session.revoke", { id: first.session.id });
  const later = await daemon.agent({ workspace });
  const unattended = await daemon.agent({ workspace, profile: "ci" });
  const listing = await daemon.agent({ workspace, allowed_hosts: [server.host] });
  const reached = [];
  for (const agent of [second, later, listing, stranger, unattended])
    reached.push(await reaches(agent, server.host));
  expect(reached).toEqual([true, true, true, false, false]);
  expect(await reaches(later, other.host)).toBe(false);
  expect([server.requests.length, other.requests.length]).toEqual([3, 0]);

  // A name that the session lists needs the grant for the private address that it leads to.
  const named = await daemon.agent({ workspace, allowed_hosts: ["site.test"] });
  expect(await reaches(named, `site.test:${server.port}`)).toBe(true);
  const events = await daemon.events({ type: "host.reached" });
  expect(events.map(({ session, context }) => [session, context.grant])).toEqual([
    [second.session.id, grant],
    [later.session.id, grant],
    [listing.session.id, undefined],
    [named.session.id, grant],
  ]);
});

test("a host's grant for a plan is no other plan's, and revoking it closes its connections", async () => {
  const [daemon, server] = await Promise.all([startOffline(), startTcpServer((socket) => socket.resume())]);
  const agent = await daemon.agent({ workspace: scratch(), allowed_hosts: ["site.test"] });
  expect(await reaches(agent, server.host)).toBe(false);
  const { grant } = await remember(daemon, (await waitingOf(daemon, agent))[0].id, "plan");
  expect((await agent.call("session.get")).allowed_hosts).toEqual(["site.test"]);
  expect(await reaches(await anotherPlan(agent), server.host)).toBe(false);

  // The server never answers, so a command ends only when its connection does. The session lists the name.
  const held = [];
  for (const host of [server.host, `site.test:${server.port}`]) {
    const command = `curl -s http://${host}/ >/dev/null 2>&1`;
    held.push((await agent.submit("shell.start", { command })).output.process);
  }
  await until(() => server.sockets.length === 2);
  await daemon.call("grant.revoke", { id: grant });
  for (const process of held) {
    const { output } = await agent.submit("shell.read", { process, wait_ms: 20_000 });
    expect(output.running).toBe(false);
  }
  expect(await reaches(agent, server.host)).toBe(false);
  expect(server.sockets).toHaveLength(2);
});

test("a web site's grant covers no other port of its host", async () => {
  const daemon = await startOffline();
  const agent = await daemon.agent({ workspace: scratch() });
  // No name outside .test exists, so an allowed one fails at its lookup, and nothing is sent anywhere.
  const command =
    "for url in http://docs.invalid https://docs.invalid http://docs.invalid:2222; do curl -s $url; done";
  const blocked = async () => (await agent.submit("shell.exec", { command })).output.blocked_hosts;
  expect(await blocked()).toEqual(["docs.invalid", "docs.invalid:2222"]);
  const [site] = await waitingOf(daemon, agent);
  expect((await remember(daemon, site.id, "session")).also_answered).toEqual([]);
  expect(await blocked()).toEqual(["docs.invalid:2222"]);
});

test("a refused host is explained, and replayed under a profile that lists it", async () => {
  const daemon = await startOffline();
  const agent = await daemon.agent({ workspace: scratch() });
  const job = await agent.submit("shell.exec", { command: "curl -s http://docs.test/" });
  const listing = await daemon.profile({ guards: { allowed_hosts: ["docs.test"] } });
  for (const [profile, decision] of [
    [listing, "allow"],
    ["auto", "ask"],
    ["ci", "deny"],
  ])
    expect(await daemon.call("policy.why", { job: job.id, profile })).toMatchObject({
      event: { type: "host.refused" },
      was: { decision: "deny", rules: ["allowed_hosts"] },
      would_be: { decision },
    });
});
