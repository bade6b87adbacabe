// The limits on `ctx.fetch`.
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { expectBounds, list, probeOf, toolOf } from "./bound.ts";

test("a fetch is bounded in its head and its layers of compression, and further ones wait", async () => {
  const held = [];
  const server = await startServer({
    "/held": (_, response) => held.push(response),
    "/layers": ({ query }, response) => {
      const codings = list(Number(query.get("n")), () => "gzip");
      response.writeHead(200, { "content-encoding": codings.join(", ") });
      response.end(codings.reduce((body) => gzipSync(body), Buffer.from("plain")));
    },
  });
  const functions = {
    get: "async ({ url, headers }, { fetch }) => (await fetch(url, { headers })).status",
    // The other ctx call is sent after the fetches, so the daemon has begun all that it was given by then.
    getMany: `async ({ url, length }, { fetch, tools, log }) => {
      const all = Promise.all(Array.from({ length }, async () => (await fetch(url)).status));
      await new Promise((resolve) => setTimeout(resolve));
      await tools.list();
      log("all are sent");
      return all;
    }`,
  };
  const daemon = await startDaemon({
    tools: { probe: toolOf(functions, { grants: { network: [server.host] } }) },
  });
  const probe = probeOf(await daemon.agent());
  const get = (path, headers = []) => probe("get")({ url: server.url + path, headers });
  await expectBounds([
    // The padding is a fragment, which counts but is not sent: the server itself would refuse so long a head.
    ["fetch_head_bytes", (n) => get("/#".padEnd(n - server.url.length, "x")), "limited to # bytes"],
    [
      "fetch_headers",
      (n) =>
        get(
          "/",
          list(n, (at) => [`h${at}`, "1"]),
        ),
      "<=# items",
    ],
    ["fetch_codings", (n) => get(`/layers?n=${n}`), "cannot be decoded"],
  ]);

  const most = LIMITS.fetches_in_flight;
  const all = probe("getMany")({ url: `${server.url}/held`, length: most + 1 });
  all.catch(() => {});
  await until(async () => held.length >= most && (await daemon.events({ type: "job.log" }))[0]);
  await get("/");
  expect(held).toHaveLength(most);
  held.shift().end();
  await until(() => held.length === most);
  for (const response of held) response.end();
  expect(await all).toEqual(list(most + 1, () => 200));
});
