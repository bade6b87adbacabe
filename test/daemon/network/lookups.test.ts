// What may change between the proxy's check of a name and its connection.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { agentWith, startOffline, startTcpServer } from "../../support/jail-network.ts";
import { scratch, writeFiles } from "../../support/system.ts";

/** A program has asked for a name that it may reach, and the daemon is looking that up. */
async function startInLookup() {
  const folder = scratch();
  const NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "changing-names.cjs"))}`;
  const daemon = await startOffline({ env: { NODE_OPTIONS, LOOKUP_FOLDER: folder } });
  const server = await startTcpServer((socket) => socket.resume().end("HTTP/1.0 200 OK\r\n\r\nchecked"));
  const name = `site.test:${server.port}`;
  const agent = await agentWith(daemon, [name, server.host]);
  const fetched = agent.exec(`curl -s http://${name}/`);
  await until(() => existsSync(join(folder, "asked")));
  async function answer() {
    writeFiles(folder, { answer: "" });
    return (await fetched).stdout;
  }
  return { daemon, server, name, agent, answer };
}

test("the proxy connects to the address that it checked, though the name now leads elsewhere", async () => {
  const { server, answer } = await startInLookup();
  const other = createServer((_, response) => response.end("unchecked"));
  await once(other.listen(server.port, "127.0.0.2"), "listening");
  onTestFinished(() => void other.close());
  expect(await answer()).toBe("checked");
});

test("an address that is taken away during the lookup is not reached", async () => {
  const { daemon, server, name, agent, answer } = await startInLookup();
  await daemon.call("session.update", { id: agent.session.id, allowed_hosts: [name] });
  expect(await answer()).toContain("not one of this session's allowed hosts");
  expect(server.sockets).toEqual([]);
});
