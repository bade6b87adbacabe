// Which requests pass, to which plan and provider, and what of them.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { text as textOf } from "node:stream/consumers";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { until } from "../../support/daemon.ts";
import { localhostCertificate } from "../../support/http.ts";
import { times } from "../../support/jobs.ts";
import { PROVIDER_KEY, sseOf, startProvider } from "../../support/provider.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { startWrapping } from "../wrap/wrapping.ts";
import { startProxy, whole } from "./proxy.ts";

const CHAT = "openai/v1/chat/completions";
const refusal = (status, words) => ({ status, text: expect.stringContaining(words) });

test("bad input gets a clear error, reaches no provider and costs nothing", async () => {
  const models = ({ url }) => ({
    keyless: { api: "anthropic", url, secret: "UNSET" },
    elsewhere: { api: "openai", url: "http://127.0.0.1:1", secret: "MODEL_KEY" },
  });
  const { daemon, provider, urlOf, agent } = await startProxy({ config: { models } });
  const [{ post, session, jobs, plan, call }, other] = [await agent(), await agent()];
  const good = { model: "flat" };
  const as = (token) => ({ headers: { authorization: `Bearer ${token}` } });
  // biome-ignore format: one request to a line
  const requests = [
    [CHAT, "{ nope", {}, 400, "not a JSON object"],
    ["anthropic/v1/messages/count_tokens", "[]", {}, 400, "not a JSON object"],
    [CHAT, {}, {}, 400, "model must be a name"],
    [CHAT, { model: "m".repeat(201) }, {}, 400, "model must be a name"],
    [CHAT, { ...good, max_tokens: -1 }, {}, 400, "max_tokens must be a whole number, and is -1"],
    [CHAT, `{"a":${"[".repeat(10_000)}${"]".repeat(10_000)}}`, {}, 400, "nested more than"],
    [CHAT, "plain", { headers: { "content-encoding": "gzip" } }, 400, "not valid gzip"],
    ["openai/v1/responses", { ...good, background: true }, {}, 400, "Leave `background` out"],
    [CHAT, good, as(""), 401, "Send a session's token"],
    [CHAT, good, as("wrong"), 401, "not known"],
    [CHAT, good, as(daemon.operatorToken), 403, "takes a session's token"],
    [CHAT, good, { headers: { origin: "http://example.com" } }, 403, "other origins"],
    [CHAT, good, { headers: { "toolward-plan": other.plan.id } }, 404, "has no plan"],
    ["constructor/v1/messages", good, {}, 404, "There is no provider"],
    ["keyless/v1/messages", good, {}, 403, "toolward secret set UNSET --host 127.0.0.1:"],
    ["elsewhere/chat/completions", good, {}, 403, "and not for 127.0.0.1:1"],
    ["openai/v1/embeddings", good, {}, 403, "cannot be metered"],
    ["anthropic/v1/messages/batches", good, {}, 403, "cannot be metered"],
    ["gemini/v1beta/models/x%3Apredict%3F:countTokens", good, {}, 403, "cannot be metered"],
  ];
  for (const [path, body, init, status, words] of requests)
    expect(await whole(post(path, body, init)), path).toMatchObject(refusal(status, words));

  const dotted = request({
    port: daemon.port,
    path: "/models/openai/v1/models/../files",
    ...as(session.token),
  });
  expect(await textOf((await once(dotted.end(), "response"))[0])).toContain("cannot be metered");
  const socket = new WebSocket(urlOf("openai/v1/responses").replace("http", "ws"), as(session.token));
  expect(`${await once(socket, "error")}`).toContain("426");

  await call("plan.close", { id: plan.id });
  expect(await whole(post(CHAT, good))).toMatchObject(refusal(400, "no open plan"));
  const inClosed = { headers: { "toolward-plan": plan.id } };
  expect(await whole(post("anthropic/v1/messages/count_tokens", good, inClosed))).toMatchObject(
    refusal(403, "The plan is"),
  );
  expect([provider.turns, await jobs()]).toEqual([[], []]);
});

test("a request is judged as a read, in the plan that it names or else the newest, and takes no slot", async () => {
  const config = { max_running_jobs_per_session: 1 };
  const { daemon, provider, agent, held } = await startProxy({ config, tools: { echo: tool() } });
  // biome-ignore lint/suspicious/noThenProperty: a key of a rule
  const rules = [{ tool: "model.*", when: 'input.model == "priced"', then: "deny" }];
  const guarded = await agent({ profile: { guards: { tool_denylist: ["model.anthropic"], rules } } });
  expect(await guarded.ask("messages")).toMatchObject(refusal(403, "denylist"));
  expect(await whole(guarded.post("anthropic/v1/messages/count_tokens", {}))).toMatchObject(
    refusal(403, "denylist"),
  );
  expect(await guarded.ask("chat", { model: "priced" })).toMatchObject(refusal(403, "refuses this call"));
  expect((await guarded.submit("model.openai", { model: "flat" })).error.code).toBe("unknown_tool");

  const manual = await agent({ profile: "manual" });
  const asking = manual.ask("chat", { limit: 250 });
  const approval = await until(async () => (await daemon.call("approval.list", {})).approvals[0]);
  expect([approval.tool, approval.cost, provider.turns]).toEqual(["model.openai", 0.25, []]);
  await daemon.call("approval.decide", { id: approval.id, decision: "approve" });
  expect((await asking).status).toBe(200);

  const { ask, call, plan, jobs, submit } = await agent({ profile: "review" });
  const newer = await call("plan.create", {});
  const streams = [await held(() => ask("chat")), await held(() => ask("chat"))];
  expect((await submit("echo")).state).toBe("succeeded");
  for (const { turn, pending } of streams) await Promise.all([turn.answer(), pending]);
  expect((await call("plan.get", { id: newer.id })).spent).toBe(0.01);

  await daemon.call("plan.pause", { id: plan.id });
  const paused = ask("chat", { headers: { "toolward-plan": plan.id } });
  await until(async () => (await jobs())[0].state === "queued");
  expect(provider.turns).toHaveLength(3);
  await daemon.call("plan.resume", { id: plan.id });
  expect((await paused).status).toBe(200);
});

test("the key reaches only its provider, and what is compressed on either side is read", async () => {
  const models = ({ url }) => ({ based: { api: "openai", url: `${url}/api/v1/` } });
  const { daemon, provider, agent, urlOf, held } = await startProxy({ config: { models } });
  const { ask, open, post, session, jobs } = await agent();
  const last = () => provider.turns.at(-1);

  const address = `gemini/v1beta/models/flat:generateContent?key=${session.token}&fields=candidates`;
  await whole(
    fetch(urlOf(address), { method: "POST", body: "{}", headers: { "x-goog-fieldmask": "candidates" } }),
  );
  expect([last().url, last().headers["x-goog-fieldmask"]]).toEqual([
    "/v1beta/models/flat:generateContent",
    undefined,
  ]);
  for (const path of ["based/responses", "based/v1/responses"]) {
    await whole(
      post(path, zstdCompressSync('{"model":"flat"}'), { headers: { "content-encoding": "zstd" } }),
    );
    expect([last().url, last().text, last().headers.authorization]).toEqual([
      "/api/v1/responses",
      '{"model":"flat"}',
      undefined,
    ]);
  }

  const zipped = () =>
    whole(post(CHAT, gzipSync('{"model":"flat"}'), { headers: { "content-encoding": "gzip" } }));
  expect(new Set((await times(20, zipped)).map(({ status }) => status))).toEqual(new Set([200]));

  provider.script = (turn) =>
    turn.response
      .writeHead(200, { "content-encoding": "gzip" })
      .end(gzipSync(turn.eventsOf().map(sseOf).join("")));
  const asked = await ask("chat", { stream: true, body: { stream_options: { include_usage: true } } });
  expect([asked.text, (await jobs())[0].cost]).toEqual([last().eventsOf().map(sseOf).join(""), 0.005]);

  provider.script = ({ response }) =>
    response
      .writeHead(401, { "x-echo": PROVIDER_KEY })
      .end(`bad key ${PROVIDER_KEY}, or ${btoa(PROVIDER_KEY)}`);
  const echoed = await ask("messages");
  expect(echoed.headers.get("x-echo")).toBe("[secret:anthropic]");
  expect(echoed.text).toMatch(/^bad key \[secret:anthropic\], or \[secret:anthropic\]=*$/);

  const { turn, pending } = await held(() => open("messages", { stream: true }));
  turn.response.write(`data: ${PROVIDER_KEY.slice(0, 9)}`);
  const split = await pending;
  turn.response.end(`${PROVIDER_KEY.slice(9)} d`);
  expect(await split.text()).toBe("data: [secret:anthropic] d");

  const moved = await startProvider();
  provider.script = ({ response }) => response.writeHead(307, { location: `${moved.url}/v1/messages` }).end();
  expect(await ask("messages")).toMatchObject(refusal(502, "redirect"));
  expect([moved.turns, (await jobs())[0].cost]).toEqual([[], 0]);
  expect(JSON.stringify(await daemon.events()) + daemon.output).not.toContain(PROVIDER_KEY);
});

test("a provider is reached through the user's proxy, and must be trusted by the user's authorities", async () => {
  const certificate = localhostCertificate();
  const [secure, plain] = [await startProvider(undefined, certificate), await startProvider()];
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url }, client) => {
    tunnels.push(url);
    const server = connect(Number(new URL(plain.url).port), "127.0.0.1");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    for (const [from, to] of [
      [client, server],
      [server, client],
    ])
      from.on("error", () => {}).pipe(to);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const urls = {
    secure: secure.url,
    misnamed: secure.url.replace("localhost", "127.0.0.1"),
    far: "http://models.test",
  };
  const models = () =>
    Object.fromEntries(Object.entries(urls).map(([name, url]) => [name, { api: "openai", url }]));
  const env = {
    SSL_CERT_FILE: certificate.file,
    http_proxy: `http://127.0.0.1:${proxy.address().port}`,
    no_proxy: "localhost",
  };
  const { post, money } = await (await startProxy({ config: { models }, env })).agent();
  const statuses = [];
  for (const name of ["secure", "misnamed", "far", "far"])
    statuses.push((await whole(post(`${name}/responses`, { model: "flat" }))).status);
  expect([statuses, tunnels, secure.turns.length]).toEqual([[200, 502, 200, 200], ["models.test:80"], 1]);
  expect((await money()).spent).toBe(0.015);
});

test("a key that is lent to a wrapped program is of no use to the session's own token", async () => {
  const provider = await startProvider();
  const { daemon, running } = await startWrapping({}, { config: { models: provider.models } });
  const { session, plan } = await daemon.agent({ workspace: scratch() });
  const keys = { ANTHROPIC_API_KEY: PROVIDER_KEY, ANTHROPIC_BASE_URL: provider.url };
  const { child, ended } = await running("echo ready; read", ["--resume", plan.id], keys);
  const init = { method: "POST", headers: { "x-api-key": session.token }, body: '{"model":"flat"}' };
  const answer = await whole(fetch(`http://127.0.0.1:${daemon.port}/models/anthropic/v1/messages`, init));
  expect([answer, provider.turns.length]).toMatchObject([refusal(403, "has no key"), 0]);
  child.stdin.write("\n");
  await ended;
});
