// `ctx.fetch` as a tool's author uses it, in isolates and in workers.
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";

const WEB = `export async function execute({ url }, { fetch }) {
  const sent = async (init) => (await fetch(new URL("/?q=é#part", url), { method: "post", ...init })).json();
  const bytes = Uint8Array.from({ length: 70_000 }, (_, index) => index);
  const mirror = await fetch(url + "/mirror", { method: "PUT", body: bytes.subarray(1) });
  const missing = await fetch(url + "/missing#part");
  return {
    text: await sent({ body: "héllo 😀", headers: { "X-One": " 1 ", Host: "localhost", "Content-Length": "1" } }),
    form: await sent({ body: new URLSearchParams({ a: "b c" }), headers: [["x-two", "2"]] }),
    buffer: await sent({ body: Uint8Array.of(104, 105).buffer, headers: new Map([["Content-Type", "a/b"]]) }),
    object: await sent({ body: {} }).catch(String),
    mirrored: (await mirror.bytes()).join() === bytes.subarray(1).join(),
    length: (await mirror.arrayBuffer()).byteLength,
    head: await (await fetch(url, { method: "HEAD" })).text(),
    many: (await Promise.all(Array.from({ length: 40 }, () => fetch(url)))).filter(({ ok }) => ok).length,
    missing: {
      ...missing,
      text: await missing.text(),
      headers: [missing.headers.get("X-Many"), missing.headers.get("none"), missing.headers.getSetCookie()],
      entries: [...missing.headers.entries()],
    },
  };
}`;

const ABORTS = `export async function execute({ url, count }, { fetch }) {
  const early = await fetch(url + "/never", { signal: AbortSignal.abort("early") }).catch(String);
  const controller = new AbortController();
  const hanging = Array.from({ length: count }, () => fetch(url + "/hang", { signal: controller.signal }).catch((it) => it.name));
  await fetch(url + "/until-full");
  hanging.push(...["/hang", "/never"].map((path) => fetch(url + path, { signal: controller.signal }).catch((it) => it.name)));
  controller.abort();
  const names = [...new Set(await Promise.all(hanging))];
  await fetch(url + "/until-alone");
  return { early, names };
}`;

const LEAVES = `export async function execute({ url, waits }, { fetch }) {
  const hanging = fetch(url + "/hang").catch(() => {});
  await (waits ? hanging : fetch(url + "/until-two"));
}`;

describe.each(["isolate", "worker"])("%s", (runtime) => {
  async function setUp(server, codes) {
    const manifest = { runtime, effect: "external", grants: { network: [server.host] } };
    const tools = Object.fromEntries(
      Object.entries(codes).map(([name, code]) => [name, { code, ...manifest }]),
    );
    return (await startDaemon({ tools })).agent({ profile: "full-auto" });
  }

  test("it behaves like the web's fetch", async () => {
    const server = await startServer({
      "/mirror": ({ body }, response) => response.end(body),
      "/missing": (_, response) =>
        response.writeHead(404, "Not Here", { "x-many": ["a", "b"], "set-cookie": ["c=1", "d=2"] }).end("né"),
    });
    const agent = await setUp(server, { web: WEB });
    const { output, error } = await agent.submit("web", { url: server.url });
    expect(error).toBeUndefined();
    expect(output).toMatchObject({
      text: {
        method: "POST",
        url: "/?q=%C3%A9",
        body: "héllo 😀",
        headers: { "x-one": "1", host: server.host, "content-type": "text/plain;charset=UTF-8" },
      },
      form: {
        body: "a=b+c",
        headers: { "x-two": "2", "content-type": expect.stringContaining("urlencoded") },
      },
      buffer: { body: "hi", headers: { "content-type": "a/b" } },
      object: expect.stringMatching(/TypeError.*JSON.stringify/),
      mirrored: true,
      length: 69_999,
      head: "",
      many: 40,
      missing: {
        ok: false,
        status: 404,
        statusText: "Not Here",
        url: `${server.url}/missing`,
        redirected: false,
        text: "né",
        headers: ["a, b", null, ["c=1", "d=2"]],
        entries: expect.arrayContaining([["x-many", "a, b"]]),
      },
    });
  });

  test("a request ends with its signal, and with its job", async () => {
    const once = (check) => (_, response) => until(check).then(() => response.end());
    const hangs = () => server.requests.filter(({ url }) => url === "/hang").length;
    const count = LIMITS.fetches_in_flight - 1;
    const server = await startServer({
      "/until-full": once(() => hangs() === count),
      "/until-alone": once(() => server.open === 1),
      "/until-two": once(() => hangs() === 1),
    });
    const agent = await setUp(server, { aborts: ABORTS, leaves: LEAVES });
    const { url } = server;
    expect((await agent.submit("aborts", { url, count })).output).toEqual({
      early: "early",
      names: ["AbortError"],
    });
    expect(server.requests.map((it) => it.url)).not.toContain("/never");

    server.requests.length = 0;
    expect((await agent.submit("leaves", { url })).state).toBe("succeeded");
    await until(() => server.open === 0, "the request that was left open has ended");

    const job = await agent.submit("leaves", { url, waits: true }, { wait_ms: 0 });
    await until(() => hangs() === 2);
    await agent.call("job.cancel", { id: job.id });
    await until(() => server.open === 0, "the cancelled job's request has ended");
  });
});
