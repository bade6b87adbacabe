// Libraries that are written for the web run in an isolate unchanged, and their requests are still `ctx.fetch`'s.
import { join } from "node:path";
import * as jose from "jose";
import { expect, test } from "vitest";
import { SANDBOX_LIMITS } from "../../../sandbox/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { ROOT } from "../../support/system.ts";

shareDaemons();

const from = (name) => JSON.stringify(join(ROOT, "node_modules", name));
const ONLINE = { effect: "external", grants: { network: ["127.0.0.1"], secrets: ["KEY"] } };

/** Does the step that its input names. */
const CLIENT = `import ky from ${from("ky/distribution/index.js")};
  const ready = await Promise.resolve("ready");
  const gate = Promise.withResolvers();
  const steps = {
    post: ({ url }) => ky.post(url, { json: { ready }, searchParams: { q: "é" }, headers: { authorization: "Bearer {{secret:KEY}}" } }).json(),
    passed: ({ url }, ctx) => ky(url, { fetch: ctx.fetch }).json(),
    get: ({ url, ...options }) => ky(url, { retry: { delay: () => 0 }, ...options }).text(),
    async head({ url, ...init }) {
      const { ok, status, redirected, url: last, body } = (await fetch(url, init)).clone();
      return { ok, status, redirected, last, hasBody: body !== null };
    },
    async form({ url }, ctx) {
      const body = new FormData();
      body.set("file", new File(["é"], "a.txt"));
      const response = await ctx.fetch(url, { method: "POST", body });
      const texts = await Array.fromAsync(response.body.pipeThrough(new TextDecoderStream()));
      return [JSON.parse(texts.join("")).body, await response.clone().text() === await response.text(), (await response.blob()).size > 0];
    },
    endless: ({ url }) => ky.post(url, { body: new ReadableStream({ pull: (it) => it.enqueue(new Uint8Array(1 << 20)) }) }),
    unreadable: async ({ url }) => (await fetch(url, { method: "POST" })).json(),
    async later({ url }, ctx) {
      ctx.signal.addEventListener("abort", gate.resolve);
      ctx.log("waiting");
      await gate.promise;
      await new Promise((resolve) => setTimeout(resolve));
      for await (const each of [url]) await ky(each).catch((error) => ctx.log(error.message));
    },
    // As a query builder does, it sends its request only when it is awaited.
    lazy: ({ url }) => ({ then: (...reactions) => ky(url).text().then(...reactions) }),
    async lazier(input) {
      const { lazy } = steps;
      return [await lazy(input), await (async () => lazy(input))(), await Promise.resolve(input).then(lazy)];
    },
    async fail() {
      await null;
      throw new Error("here");
    },
  };
  export const execute = ({ step, ...input }, ctx) => steps[step](input, ctx);`;

const TOKENS = `import * as jose from ${from("jose/dist/webapi/index.js")};
  export async function execute({ token, keys, sealed, secret }) {
    const { payload } = await jose.jwtVerify(token, jose.createRemoteJWKSet(new URL(keys)));
    const opened = await jose.jwtDecrypt(sealed, new TextEncoder().encode(secret));
    const pair = await jose.generateKeyPair("EdDSA");
    const signed = await new jose.SignJWT({ ...payload, ...opened.payload }).setProtectedHeader({ alg: "EdDSA" }).sign(pair.privateKey);
    return { signed, key: await jose.exportSPKI(pair.publicKey) };
  }`;

async function start() {
  const tools = { client: { code: CLIENT, ...ONLINE }, tokens: { code: TOKENS, ...ONLINE } };
  const daemon = await startDaemon({ tools: { ...tools, reader: { code: CLIENT, grants: ONLINE.grants } } });
  await daemon.call("secret.set", { name: "KEY", value: "sesame-1234", hosts: ["127.0.0.1"] });
  const agent = await daemon.agent({ profile: "full-auto" });
  const run = (step, url, more = {}, wait = {}) => agent.submit("client", { step, url, ...more }, wait);
  return { daemon, agent, run };
}

test("ky's requests get ctx.fetch's secrets, and meet its grants and limits", async () => {
  const { daemon, agent, run } = await start();
  const server = await startServer();
  const { output } = await run("post", server.url);
  expect(output).toMatchObject({ method: "POST", url: "/?q=%C3%A9", body: '{"ready":"ready"}' });
  expect(server.requests[0].headers.authorization).toBe("Bearer sesame-1234");
  expect(JSON.stringify(output)).not.toContain("sesame");
  expect((await run("passed", server.url)).output.headers["user-agent"]).toBe("toolward");

  const refused = [
    await run("get", `http://localhost:${server.port}/`),
    await agent.submit("reader", { step: "post", url: server.url }),
  ];
  expect(refused.map(({ state }) => state)).toEqual(["failed", "failed"]);
  await until(async () => (await daemon.events({ type: "ctx.denied" })).length >= 2);
  const denials = await daemon.events({ type: "ctx.denied" });
  expect([...new Set(denials.map(({ job }) => job))]).toEqual(refused.map(({ id }) => id));
  expect((await run("endless", server.url)).error.message).toContain(
    `${SANDBOX_LIMITS.fetch_request_bytes} bytes`,
  );
  expect(server.requests).toHaveLength(2);
});

test("the global fetch answers as the standard one does, so that ky retries and times out", async () => {
  let calls = 0;
  const server = await startServer({
    "/flaky": (_, response) =>
      ++calls === 1 ? response.destroy() : response.writeHead(calls === 2 ? 503 : 200).end("up"),
    "/odd": (_, response) => response.writeHead(999).end(),
    "/none": (_, response) => response.writeHead(204).end(),
    "/text": (_, response) => response.end("not JSON"),
  });
  const { run } = await start();
  expect((await run("get", `${server.url}/flaky`)).output).toBe("up");
  expect((await run("get", `${server.url}/hang`, { timeout: 1 })).error.message).toMatch(/timed out/);
  await until(() => server.open === 0, "the request is aborted");
  expect((await run("head", server.redirect("/odd"))).output).toEqual({
    ok: false,
    status: 999,
    redirected: true,
    last: `${server.url}/odd`,
    hasBody: true,
  });
  expect((await run("head", `${server.url}/none`)).output).toMatchObject({ ok: true, hasBody: false });
  expect((await run("head", `${server.url}/drop`)).error.message).toMatch(/^fetch failed: \S/);
  expect((await run("lazy", `${server.url}/flaky`)).output).toBe("up");
  expect((await run("lazier", `${server.url}/flaky`)).output).toEqual(["up", "up", "up"]);
  expect((await run("unreadable", `${server.url}/text`)).state).toBe("unknown");
  expect((await run("form", server.url)).output).toEqual([
    expect.stringMatching(/filename="a.txt"[^é]*é/),
    true,
    true,
  ]);
  const line = CLIENT.split("\n").findIndex((it) => it.includes('"here"')) + 1;
  expect((await run("fail")).error.message).toBe(`here (at index.ts:${line}:13)`);
});

test("a request belongs to the job whose code made it, and a stopped job sends none in another's name", async () => {
  const { daemon, agent, run } = await start();
  const server = await startServer();
  const jobs = [];
  for (const url of [`${server.url}/stopped`, `http://localhost:${server.port}/`, `${server.url}/sent`]) {
    jobs.push(await run("later", url, {}, { wait_ms: 0 }));
    await until(async () => (await daemon.events({ type: "job.log" })).length === jobs.length);
  }
  // That lets all three go on.
  await agent.call("job.cancel", { id: jobs[0].id });
  await Promise.all(jobs.map(agent.ended));
  expect(server.requests.map(({ url }) => url)).toEqual(["/sent"]);
  const denials = await daemon.events({ type: "ctx.denied" });
  expect([...new Set(denials.map(({ job }) => job))]).toEqual([jobs[1].id]);
});

test("jose verifies, decrypts and signs tokens that Node can read", async () => {
  const { agent } = await start();
  const pair = await jose.generateKeyPair("RS256");
  const keys = JSON.stringify({ keys: [await jose.exportJWK(pair.publicKey)] });
  const server = await startServer({ "/keys": (_, response) => response.end(keys) });
  const secret = "s".repeat(32);
  const input = {
    token: await new jose.SignJWT({ a: "é" }).setProtectedHeader({ alg: "RS256" }).sign(pair.privateKey),
    sealed: await new jose.EncryptJWT({ b: 2 })
      .setProtectedHeader({ alg: "A256KW", enc: "A128CBC-HS256" })
      .encrypt(Buffer.from(secret)),
    keys: `${server.url}/keys`,
    secret,
  };
  const { output, error } = await agent.submit("tokens", input);
  expect(error).toBeUndefined();
  const { payload } = await jose.jwtVerify(output.signed, await jose.importSPKI(output.key, "EdDSA"));
  expect(payload).toEqual({ a: "é", b: 2 });
  const forged = await agent.submit("tokens", { ...input, token: `${input.token.slice(0, -8)}AAAAAAAA` });
  expect(forged.error.message).toContain("signature verification failed");
});
