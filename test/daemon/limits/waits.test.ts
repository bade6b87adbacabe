// The limits on time. The test moves the daemon's clock, so none of these waits.
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { fetcher, startServer } from "../../support/http.ts";
import { times, untilRunning } from "../../support/jobs.ts";
import { isAlive, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { startWithManualClock } from "./manual-clock.ts";

/** Expects `observe` to give nothing 1 ms before `ms` have passed, and resolves with what it gives after. */
async function afterExactly(ms, skip, observe) {
  await skip(ms - 1);
  expect(await observe(), "before the time is up").toBeFalsy();
  await skip(1);
  await expect.poll(observe, { message: "once the time is up" }).toBeTruthy();
  return observe();
}

/** A function that tells whether the promise has resolved. */
function watch(promise) {
  let isResolved = false;
  promise.then(
    () => {
      isResolved = true;
    },
    () => {},
  );
  return () => isResolved;
}

const firstEvent = (daemon, type) => async () => (await daemon.events({ type }))[0];

test("a link to the page expires, and so does a browser's login", async () => {
  const { daemon, skip } = await startWithManualClock();
  const login = (method, token) =>
    fetch(`http://127.0.0.1:${daemon.port}/login`, { method, headers: { authorization: `Bearer ${token}` } });
  // The clock also advances in real time, but by less than this during a test.
  const margin_ms = 60_000;
  const [early, late] = await times(2, () => daemon.call("ui.link"));
  await skip(LIMITS.login_link_ms - margin_ms);
  const token = await (await login("POST", early.code)).text();
  await skip(margin_ms);
  expect(await (await login("POST", late.code)).text()).toContain("has expired");

  await skip(LIMITS.login_ms - 2 * margin_ms);
  expect(await (await login("GET", token)).text()).toBe("ok\n");
  await skip(margin_ms);
  expect(await (await login("GET", token)).text()).toContain("login has ended");
});

async function withWebhook(route, attempts) {
  const server = await startServer({ "/hook": route });
  const { daemon, skip } = await startWithManualClock({
    tools: { asks: tool({ requires_approval: true }) },
    config: { webhook: { url: `${server.url}/hook`, attempts } },
  });
  const agent = await daemon.agent();
  await agent.submit("asks");
  await until(() => server.requests[0]);
  return { daemon, skip, agent, requests: server.requests };
}

test("a webhook that does not answer has failed, and the notices that gathered follow in parts", async () => {
  let seen = 0;
  const ignoreFirst = (_, response) => seen++ > 0 && response.end();
  const { daemon, skip, agent, requests } = await withWebhook(ignoreFirst, 1);
  await times(LIMITS.webhook_notices + 1, (n) => agent.submit("asks", { n }));
  const failure = await afterExactly(LIMITS.webhook_timeout_ms, skip, firstEvent(daemon, "webhook.failed"));
  expect(failure.reason).toBe("no answer in time");
  await expect
    .poll(() => requests.map(({ body }) => JSON.parse(body).events.length))
    .toEqual([1, LIMITS.webhook_notices, 1]);
});

test("the wait before a webhook is sent again stops growing", async () => {
  // By the tenth failure, a wait that went on doubling from one second would be past the limit.
  const failures = 10;
  const { daemon, skip, requests } = await withWebhook((_, response) => response.writeHead(500).end(), 100);
  const failed = () => daemon.output.split("did not take a notice").length - 1;
  for (let n = 2; n < failures; n++) {
    await until(() => failed() === n);
    await skip(LIMITS.webhook_backoff_ms);
  }
  await until(() => failed() === failures);
  await afterExactly(LIMITS.webhook_backoff_ms, skip, () => requests[failures]);
});

test("the wait before a retry stops growing", async () => {
  const { daemon, skip } = await startWithManualClock({
    holdsFromMs: 500,
    tools: { flaky: tool({ idempotent: true }) },
  });
  // By the tenth failure, a wait that went on doubling from 100 ms would be past the limit.
  const fail = 10;
  const agent = await daemon.agent({ profile: { safety: { max_retries_per_step: fail } } });
  const job = await agent.submit("flaky", { fail, retryable: true }, { wait_ms: 0 });
  const backoffOf = async (n) => (await daemon.events({ type: "job.attempt_failed" }))[n]?.context.backoff_ms;
  for (let n = 0; n < fail; n++) {
    const backoff_ms = await until(() => backoffOf(n));
    expect(backoff_ms).toBeLessThanOrEqual(LIMITS.retry_backoff_ms);
    if (backoff_ms > 400) await skip(backoff_ms + 1000);
  }
  expect(await backoffOf(fail - 1)).toBeGreaterThan(LIMITS.retry_backoff_ms / 2);
  expect(await agent.ended(job)).toMatchObject({ state: "succeeded", attempts: fail + 1 });
});

test("a fetch that is not answered throws when its time is up", async () => {
  const server = await startServer();
  const limits = { timeout_ms: LIMITS.wait_ms };
  const { daemon, skip } = await startWithManualClock({
    tools: { get: fetcher({ grants: { network: [server.host] }, limits }) },
  });
  const agent = await daemon.agent();
  const { id } = await agent.submit("get", { url: server.redirect("/hang") }, { wait_ms: 0 });
  await until(() => server.requests[1]);
  const output = async () => (await agent.call("job.get", { id })).output;
  expect(await afterExactly(LIMITS.fetch_timeout_ms, skip, output)).toMatchObject({ code: "fetch_timeout" });
});

test("a stopped tool, and a deactivate hook, that do not return are ended by force", async () => {
  const { daemon, skip } = await startWithManualClock({
    holdsFromMs: LIMITS.abort_grace_ms,
    tools: {
      deaf: { code: `export const execute = (_, { log }) => new Promise(() => log("ran"));` },
      clingy: {
        code: `export function execute() {} export const deactivate = ({ log }) => new Promise(() => log("bye"));`,
      },
    },
  });
  const agent = await daemon.agent();
  const job = await agent.submit("deaf", {}, { wait_ms: 0 });
  await untilRunning(daemon, job);
  await agent.call("job.cancel", { id: job.id });
  await afterExactly(LIMITS.abort_grace_ms, skip, firstEvent(daemon, "tool.deactivated"));

  await agent.submit("clingy");
  const isClosed = watch(agent.call("plan.close", { id: agent.plan.id }));
  await until(async () => (await daemon.events()).some(({ reason }) => reason === "bye"));
  await afterExactly(LIMITS.deactivate_timeout_ms, skip, isClosed);
});

test("a host that does not answer is ended, and so is an idle one that is not the spare", async () => {
  const { daemon, skip } = await startWithManualClock({ tools: { echo: tool() } });
  const hosts = async () => (await daemon.call("status")).hosts;
  const [{ pid }] = await hosts();
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGCONT")));
  const agent = await daemon.agent();
  const { id } = await agent.submit("echo", {}, { wait_ms: 0 });
  await until(async () => (await hosts())[0].activations === 1);
  const error = async () => (await agent.call("job.get", { id })).error;
  expect((await afterExactly(LIMITS.host_start_timeout_ms, skip, error)).message).toContain(
    "its host did not answer",
  );
  await until(() => !isAlive(pid));

  expect((await agent.submit("echo")).state).toBe("succeeded");
  await agent.call("plan.close", { id: agent.plan.id });
  expect(await hosts()).toHaveLength(2);
  await skip(LIMITS.host_idle_ms);
  await expect.poll(hosts).toHaveLength(1);
});

test("a list of tools stops waiting for a silent server, which is later given up", async () => {
  const server = await startServer();
  const { daemon, skip } = await startWithManualClock({
    config: { mcp_servers: { s: { url: `${server.url}/hang` } } },
  });
  await until(() => server.requests[0]);
  const { mcp_discovery_ms, mcp_start_timeout_ms } = LIMITS;
  await afterExactly(mcp_discovery_ms, skip, watch(daemon.call("tool.list")));
  const failure = await afterExactly(
    mcp_start_timeout_ms - mcp_discovery_ms,
    skip,
    firstEvent(daemon, "mcp.failed"),
  );
  expect(failure.reason).toMatch(/timed out/);
});

test("an npx package that does not arrive has failed when its time is up", async () => {
  const registry = await startServer({ "/slow": () => {} });
  const { daemon, skip } = await startWithManualClock({
    config: { mcp_servers: { s: { command: "npx", args: ["slow"] } } },
    env: {
      npm_config_registry: registry.url,
      npm_config_noproxy: "127.0.0.1",
      npm_config_cache: scratch(),
      npm_config_update_notifier: "false",
    },
  });
  await until(() => registry.requests[0]);
  const failure = await afterExactly(LIMITS.mcp_install_timeout_ms, skip, firstEvent(daemon, "mcp.failed"));
  expect(failure.reason).toContain("npm could not install slow");
});

test("the wait before a failing server is started again stops growing", async () => {
  const server = await startServer();
  const { daemon, skip } = await startWithManualClock({
    config: { mcp_servers: { s: { url: `${server.url}/drop` } } },
  });
  const failures = async () => (await daemon.events({ type: "mcp.failed" })).length;
  // By the twelfth failure, a wait that went on doubling from 250 ms would be past the limit.
  for (let seen = await until(failures); seen <= 12; seen = await failures()) {
    await skip(LIMITS.mcp_backoff_ms);
    await expect.poll(failures).toBeGreaterThan(seen);
  }
});
