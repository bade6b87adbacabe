// P5: the proxy and the next server must agree on where a request ends. No socket is opened.
import { once } from "node:events";
import { duplexPair } from "node:stream";
import { describe, expect, test, vi } from "vitest";
import { relayToRegistry } from "../../../sandbox/net/packages/registry-relay.ts";
import { serveProxy } from "../../../sandbox/net/proxy/proxy.ts";

const SERVERS = {
  proxy: (socket, goOn) => serveProxy(socket, goOn, () => {}),
  "registry's relay": (socket, connect) =>
    relayToRegistry(socket, { origin: new URL("http://host.test"), connect, authorize() {} }),
};

describe.each(Object.keys(SERVERS))("the %s", (name) => {
  test("refuses a body whose end a server could misread", async () => {
    async function send(version, headers) {
      const [client, socket] = duplexPair();
      const goOn = vi.fn(() => Promise.reject(new Error("there is no way on")));
      SERVERS[name](socket, goOn);
      client.write(`PUT http://host.test/ HTTP/${version}\r\nHost: host.test\r\n${headers}\r\n\r\n0\r\n\r\n`);
      const [answer] = await once(client, "data");
      return [`${answer}`.split(" ")[1], goOn.mock.calls.length];
    }
    expect(await send("1.1", "Transfer-Encoding: Chunked")).toEqual(["502", 1]);
    expect(await send("1.1", "Transfer-Encoding:\r\nContent-Length: 5")).toEqual(["400", 0]);
    expect(await send("1.1", "Transfer-Encoding: chunked\r\nTransfer-Encoding:")).toEqual(["400", 0]);
    expect(await send("1.0", "Transfer-Encoding: chunked")).toEqual(["400", 0]);
  });
});
