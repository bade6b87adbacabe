// The built-in http.get and http.request.
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { outputOf, startServer } from "../../support/http.ts";

test("with no hosts in the config, they say how to add some; a bad host stops the daemon's start", async () => {
  const server = await startServer();
  const call = outputOf(await (await startDaemon()).agent());
  for (const tool of ["http.get", "http.request"])
    expect((await call(tool, server.url)).message).toMatch(/no hosts.*config\.yaml.*http_hosts/);
  expect(server.connections).toBe(0);
  await expect(startDaemon({ config: { http_hosts: [server.url] } })).rejects.toThrow(
    /http_hosts.0: expected a host/,
  );
});

test("they reach the config's hosts, with those hosts' secrets", async () => {
  const other = await startServer();
  let tries = 0;
  const server = await startServer({
    "/text": (_, response) => response.writeHead(500).end("ab😀cd"),
    "/binary": (_, response) => response.end(Buffer.of(1, 0, 2)),
    "/latin": (_, response) =>
      response.writeHead(200, { "content-type": "text/plain; charset=ISO-8859-1" }).end(Buffer.of(0xe9)),
    "/flaky": (_, response) => (tries++ === 0 ? response.destroy() : response.end("at last")),
  });
  const daemon = await startDaemon({ config: { http_hosts: [server.host] } });
  const call = outputOf(await daemon.agent());
  const get = (path, more) => call("http.get", server.url + path, more);
  const request = (path, more) => call("http.request", server.url + path, more);

  expect(await get("/text", { limit: 3 })).toMatchObject({
    status: 500,
    body: "ab😀",
    next_offset: 4,
    size: 8,
  });
  const last = await get("/text", { offset: 4 });
  expect([last.body, last.next_offset]).toEqual(["cd", undefined]);
  expect(await get("/binary")).toMatchObject({ binary: true, size: 3 });
  expect((await get("/latin")).body).toBe("é");
  expect((await get("/flaky")).body).toBe("at last");
  expect((await call("http.get", other.url)).message).toMatch(/is not granted/);
  expect(other.connections).toBe(0);

  await daemon.call("secret.set", { name: "KEY", value: "key-of-the-test", hosts: [server.host] });
  const headers = { authorization: "Bearer {{secret:KEY}}" };
  expect(
    JSON.parse((await request("/", { method: "PATCH", json: { a: null }, headers })).body),
  ).toMatchObject({
    method: "PATCH",
    body: '{"a":null}',
    headers: { "content-type": "application/json", authorization: "Bearer [secret:KEY]" },
  });
  expect(server.requests.at(-1).headers.authorization).toBe("Bearer key-of-the-test");
  expect(await request("/text", { limit: 2 })).toMatchObject({ body: "ab", truncated: true });
  expect((await request("/", { method: "POST", json: 1, body: "" })).message).toMatch(/not both/);
  await request("/drop", { method: "POST" });
  expect(server.requests.filter(({ url }) => url === "/drop")).toHaveLength(1);
});
