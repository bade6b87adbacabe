// P5: a tool can send a secret to its hosts, and nobody can read it back.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { scrub, scrubBytes } from "../../../sandbox/net/scrub.ts";
import { startDaemon } from "../../support/daemon.ts";
import { fetcher, outputOf, startServer } from "../../support/http.ts";

const VALUE = 'Zq7marker/with+"odd" &#=signs';
const MARKER = /zq7marker/i;
const WITH_KEY = { headers: { "x-key": "Key {{secret:KEY}}" } };

const filesHolding = (home, text) =>
  readdirSync(home, { withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(home, entry.name)).includes(text))
    .map(({ name }) => name);

async function setUp(hosts, value = VALUE) {
  const network = ["127.0.0.1", "localhost"];
  const tools = {
    keyed: fetcher({ grants: { network, secrets: ["KEY", "UNSET"] } }),
    plain: fetcher({ grants: { network } }),
  };
  const daemon = await startDaemon({ tools });
  await daemon.call("secret.set", { name: "KEY", value, hosts });
  const agent = await daemon.agent();
  return { daemon, agent, call: outputOf(agent) };
}

test("the CLI sets, lists and erases secrets, and repeats no value", async () => {
  const server = await startServer();
  const { daemon, agent, call } = await setUp([server.host], "the-first-value");
  const set = (args, stdin) => daemon.cli(["secret", "set", ...args, "--host", server.host], { stdin });
  const done = await set(["KEY", "--host", "localhost"], `${VALUE}\r\n`);
  expect(done).toMatchObject({ code: 0, stdout: expect.stringContaining("{{secret:KEY}}") });
  expect(filesHolding(daemon.home, "the-first-value")).toEqual([]);

  const mistakes = await Promise.all([
    set(["KEY", VALUE], "another-value"),
    set(["KEY", `--value=${VALUE}`], "another-value"),
    set([`KEY=${VALUE}`], "another-value"),
    set(["KEY"], `${VALUE}\nsecond line`),
    set(["KEY"], ""),
    set(["KEY", "--host", server.url], VALUE),
  ]);
  expect(mistakes.map(({ code }) => code)).toEqual(mistakes.map(() => 2));
  const values = [[VALUE], { [VALUE]: 1 }, VALUE.repeat(1000), ` ${VALUE}`, undefined];
  const errors = await Promise.all(
    values.map((value) =>
      daemon.call("secret.set", { name: "KEY", value, hosts: [server.host] }).catch(String),
    ),
  );
  for (const error of errors) expect(error).toMatch(/value: expected one line/);
  for (const method of ["secret.set", "secret.list", "secret.remove"])
    await expect(agent.call(method, {})).rejects.toMatchObject({ kind: "forbidden" });

  await daemon.crashAndRestart();
  const list = await daemon.cli(["secret", "list", "--json"]);
  expect(list.json).toEqual({
    secrets: [{ name: "KEY", hosts: ["localhost", server.host], set_at: expect.any(String) }],
  });
  await call("keyed", server.url, WITH_KEY);
  expect(server.requests[0].headers["x-key"]).toBe(`Key ${VALUE}`);

  expect(filesHolding(daemon.home, VALUE)).not.toEqual([]);
  await expect(daemon.call("secret.remove", { name: "KEX" })).rejects.toThrow('Did you mean "KEY"?');
  expect((await daemon.cli(["secret", "remove", "KEY"])).code).toBe(0);
  expect(filesHolding(daemon.home, "Zq7marker")).toEqual([]);
  expect((await call("keyed", server.url, WITH_KEY)).code).toBe("unknown_secret");
  const events = await daemon.events();
  expect(events.map(({ type }) => type).filter((type) => type.startsWith("secret."))).toEqual([
    "secret.set",
    "secret.set",
    "secret.removed",
  ]);
  expect(
    JSON.stringify([done.stdout, mistakes.map((it) => it.stdout + it.stderr), errors, events, daemon.output]),
  ).not.toMatch(MARKER);
});

test("a secret goes to its own hosts alone, in headers alone, and not across a redirect", async () => {
  const [sibling, other] = [await startServer(), await startServer()];
  const own = await startServer({
    "/carry": ({ headers }, response) =>
      response.writeHead(302, { location: `${other.url}/?${encodeURIComponent(headers["x-key"])}` }).end(),
  });
  const { daemon, call } = await setUp([own.host, sibling.host]);
  expect((await call("plain", own.url, WITH_KEY)).code).toBe("not_granted");
  expect((await call("keyed", other.url, WITH_KEY)).code).toBe("not_granted");
  expect((await call("keyed", `http://localhost:${own.port}`, WITH_KEY)).code).toBe("not_granted");
  expect((await call("keyed", own.url, { headers: { a: "{{secret:UNSET}}" } })).message).toMatch(
    /toolward secret set UNSET/,
  );
  expect(own.connections).toBe(0);
  expect((await call("keyed", `${own.url}/carry`, WITH_KEY)).code).toBe("not_granted");
  expect(other.connections).toBe(0);
  const rules = (await daemon.events({ type: "ctx.denied" })).map(({ guard_name }) => guard_name);
  expect(rules).toEqual(["grants.secrets", "secret.hosts", "secret.hosts", "secret.hosts"]);

  await call("keyed", own.redirect("/?{{secret:KEY}}"), WITH_KEY);
  expect(own.requests.at(-1)).toMatchObject({
    url: "/?{{secret:KEY}}",
    headers: { "x-key": `Key ${VALUE}` },
  });
  for (const away of [other, sibling]) {
    expect((await call("keyed", own.redirect(away.redirect(own.url)), WITH_KEY)).status).toBe(200);
    for (const { requests } of [away, own]) expect(requests.at(-1).headers).not.toHaveProperty("x-key");
  }
});

test("what a server echoes reaches no tool, result, event or log", async () => {
  const server = await startServer({
    "/head": (_, response) => response.writeHead(401, `Bad ${VALUE}`, { "x-echo": VALUE }).end(),
    "/gzip": (_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(VALUE)),
    "/split": (_, response) => response.write(VALUE.slice(0, 12), () => response.end(VALUE.slice(12))),
    "/url": (_, response) =>
      response.writeHead(302, { location: `/end?key=${encodeURIComponent(VALUE)}` }).end(),
    "/cut": (_, response) => response.writeHead(302, { location: `/end?key=${VALUE}` }).end(),
    "/error": (_, response) => response.writeHead(200, { "content-encoding": VALUE }).end("x"),
    "/garbage": (_, response) => response.socket.end(`${VALUE}\r\n\r\n`),
  });
  const { daemon, call } = await setUp([server.host]);
  const get = (path) => call("keyed", server.url + path, WITH_KEY);
  expect(JSON.parse((await get("/")).text).headers["x-key"]).toBe("Key [secret:KEY]");
  expect(await get("/head")).toMatchObject({
    statusText: "Bad [secret:KEY]",
    headers: { "x-echo": "[secret:KEY]" },
  });
  for (const path of ["/gzip", "/split"]) expect((await get(path)).text).toBe("[secret:KEY]");
  expect((await get("/url")).url).toBe(`${server.url}/end?key=[secret:KEY]`);
  expect((await get("/cut")).message).toMatch(/would expose the secret KEY/);
  expect((await get("/error")).message).toContain("[secret:KEY]");
  expect((await get("/garbage")).message).toMatch(/the request failed/);
  // The server echoes the secret to a tool that never sent it, and it is still redacted.
  expect((await call("plain", `${server.url}/split`)).text).toBe("[secret:KEY]");
  expect(JSON.stringify(await daemon.events()) + daemon.output).not.toMatch(MARKER);
  await daemon.call("secret.remove", { name: "KEY" });
  expect(filesHolding(daemon.home, "Zq7marker")).toEqual([]);
});

test("scrubbing finds any value in the common encodings, and leaves other bytes alone", () => {
  const each = (value, write) => value.replace(/[^a-z]/g, (it) => write(it.charCodeAt(0).toString(16)));
  const inJson = (value) => JSON.stringify(value).slice(1, -1);
  const whole = [
    (value) => value,
    encodeURIComponent,
    (value) => encodeURIComponent(encodeURIComponent(value)),
    (value) => String(new URLSearchParams({ "": value })).slice(1),
    (value) => inJson(value).replaceAll("/", "\\/"),
    (value) => inJson(inJson(value)),
    (value) => each(value, (hex) => `\\u00${hex.toUpperCase()}`),
    (value) => each(value, (hex) => `&#x${hex};`),
    (value) => value.replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
    (value) => Buffer.from(value).toString("hex"),
    (value) => Buffer.from(value).toString("base64url"),
  ];
  const property = fc.property(fc.string({ minLength: 12, maxLength: 40 }), fc.string(), (value, before) => {
    const secrets = [{ name: "K", value }];
    for (const encode of whole) expect(scrub(`İ«${encode(value)}»`, secrets)).toBe("İ«[secret:K]»");
    const base64 = btoa(`${before}${value}!`);
    for (const text of [base64, encodeURIComponent(base64)])
      expect(scrub(text, secrets)).toContain("[secret:K]");
  });
  fc.assert(property, { seed: 6, numRuns: 200 });

  const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const value = "ab\\".repeat(LIMITS.secret_chars).slice(0, LIMITS.secret_chars);
  const secrets = [
    { name: "LONG", value },
    { name: "INNER", value: value.slice(1, 20) },
  ];
  expect(scrubBytes(Buffer.concat([bytes, Buffer.from(value), bytes]), secrets)).toEqual(
    Buffer.concat([bytes, Buffer.from("[secret:LONG]"), bytes]),
  );
});
