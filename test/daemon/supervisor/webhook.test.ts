import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { tool } from "../../support/tools.ts";

const secret = "a secret of some length";
const tools = { send: tool({ effect: "external" }), paid: tool({ cost: 0.9 }) };
const bodyOf = ({ body }) => JSON.parse(body);

test("approvals, budget warnings and breakers arrive signed, and a refused request is sent again", async () => {
  const taken = [];
  const server = await startServer({
    "/hook"(request, response) {
      const isFirst = server.requests.length === 1;
      if (!isFirst) taken.push(...bodyOf(request).events);
      response.writeHead(isFirst ? 500 : 200).end();
    },
  });
  const daemon = await startDaemon({ tools, config: { webhook: { url: `${server.url}/hook`, secret } } });
  const profile = { thresholds: { external_call: 1 }, guards: { max_consecutive_failures: 1 } };
  const agent = await daemon.agent({ profile, max_cost: 1 });
  await agent.submit("send", { card: "4242-4242" });
  await agent.submit("paid");
  await agent.submit("<!channel>");

  await expect
    .poll(() => taken.map(({ type }) => type))
    .toEqual(["approval.requested", "budget.warning", "breaker.tripped"]);
  const [refused, again] = server.requests;
  expect([again.headers["webhook-id"], again.body]).toEqual([refused.headers["webhook-id"], refused.body]);
  for (const { headers, body } of server.requests) {
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
    expect(headers["webhook-signature"]).toBe(
      `v1,${createHmac("sha256", secret).update(signed).digest("base64")}`,
    );
    expect(`${body}`).not.toContain("4242-4242");
  }
  const text = server.requests.map((request) => bodyOf(request).text).join();
  expect(text).toContain(`*Approval needed* in ${agent.plan.id}. send:`);
  expect(text).toContain("&lt;!channel&gt;");
});

test("a webhook that hangs holds up no job and no stop, and its notice outlasts the restart", async () => {
  const server = await startServer();
  const daemon = await startDaemon({ tools, config: { webhook: { url: `${server.url}/hang` } } });
  const agent = await daemon.agent({ profile: "manual" });
  const job = await agent.submit("send");
  await until(() => server.requests.length > 0);
  await daemon.call("approval.decide", { id: job.approval, decision: "approve" });
  expect((await agent.ended(job)).state).toBe("succeeded");
  expect(await daemon.stop()).toBe(0);

  daemon.writeConfig({ webhook: { url: `${server.url}/ok` } });
  await daemon.start();
  const delivered = () =>
    server.requests.filter(({ url }) => url === "/ok").flatMap((it) => bodyOf(it).events);
  await until(() => delivered().length > 0);
  const next = await agent.submit("send");
  await expect.poll(() => delivered().map((event) => event.job)).toEqual([job.id, next.id]);
});

test("a new webhook is not sent the past, follows no redirect, and is given up on record", async () => {
  const server = await startServer();
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent({ profile: "manual" });
  await agent.submit("send");
  await daemon.stop();
  daemon.writeConfig({ webhook: { url: "hooks" } });
  expect((await daemon.cli(["serve", "--port", "0"])).stderr).toMatch(
    /webhook.url: must be an http or https URL/,
  );

  daemon.writeConfig({ webhook: { url: server.redirect(`${server.url}/elsewhere`, 307), attempts: 2 } });
  await daemon.start();
  const job = await agent.submit("send");
  await expect.poll(() => daemon.events({ type: "webhook.failed" })).toMatchObject([{ reason: "HTTP 307" }]);
  expect(server.requests.map((it) => bodyOf(it).events.map((event) => event.job))).toEqual([
    [job.id],
    [job.id],
  ]);
  expect(daemon.output).not.toContain("elsewhere");
});
