// P5: host name lookups.
// The test replaces the resolver, and every name that it knows leads to its own server.
import { expect, test } from "vitest";
import { guardedFetch } from "../../../sandbox/net/fetch.ts";
import { parseHostRules } from "../../../sandbox/net/hosts.ts";
import { Keyring } from "../../../sandbox/net/keyring.ts";
import { until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";

async function setUp() {
  const server = await startServer({ "/trickle": (_, response) => response.write("a") });
  const lookups = [];
  const fetch = (url, grants, { headers = [], ...terms } = {}) =>
    guardedFetch(
      { url, method: "GET", headers, body: undefined, redirect: "follow" },
      {
        hosts: parseHostRules(grants),
        remedy: "",
        mayChange: false,
        keyring: new Keyring(
          [{ name: "KEY", value: "a-long-value", hosts: ["localhost", "api.test"] }],
          ["KEY"],
        ),
        resolve: async (name) => lookups.push(name) && ["127.0.0.1"],
        timeout_ms: 30_000,
        signal: new AbortController().signal,
        ...terms,
      },
    );
  return { server, lookups, fetch, named: `http://api.test:${server.port}` };
}

test("a refusal comes before any lookup, and localhost needs none", async () => {
  const { server, lookups, fetch, named } = await setUp();
  await expect(fetch(named, ["other.test", server.host])).rejects.toMatchObject({ rule: "grants.network" });
  const headers = [["x-key", "{{secret:KEY}}"]];
  await expect(fetch(named, ["api.test", server.host], { headers })).rejects.toMatchObject({
    rule: "secret.https",
  });
  expect(server.connections).toBe(0);
  await expect(fetch(server.redirect(named), [server.host])).rejects.toThrow(/the redirect to api.test/);
  expect((await fetch(`http://localhost:${server.port}`, ["localhost"], { headers })).status).toBe(200);
  expect(lookups).toEqual([]);
});

test("a granted name that leads to loopback needs that address granted too", async () => {
  const { server, lookups, fetch, named } = await setUp();
  await expect(fetch(named, ["*.test"])).rejects.toThrow(/api.test leads to 127.0.0.1/);
  expect(server.connections).toBe(0);
  await fetch(named, ["*.test", server.host]);
  expect(server.requests[0].headers.host).toBe(`api.test:${server.port}`);
  expect(lookups).toEqual(["api.test", "api.test"]);
});

test("a name that points elsewhere at the next hop is checked again", async () => {
  const { server, fetch, named } = await setUp();
  const answers = ["127.0.0.1", "127.0.0.2"];
  const resolve = async () => [answers.shift()];
  await expect(fetch(`${named}/redirect?to=/`, ["api.test", server.host], { resolve })).rejects.toThrow(
    /leads to 127.0.0.2/,
  );
  expect(server.connections).toBe(1);
});

test("one clock covers the lookup, the wait and the body", async () => {
  const { server, fetch, named } = await setUp();
  const terms = { timeout_ms: 300, resolve: () => new Promise(() => {}) };
  const urls = [named, `${server.url}/hang`, `${server.url}/trickle`];
  const codes = urls.map((url) => fetch(url, ["api.test", server.host], terms).catch(({ code }) => code));
  expect(await Promise.all(codes)).toEqual(urls.map(() => "fetch_timeout"));
  await until(() => server.open === 0);
});
