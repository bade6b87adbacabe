import { once } from "node:events";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { agentWith, startOffline, startTcpServer } from "../../support/jail-network.ts";
import { outputUntil, start } from "../../support/processes.ts";

/** Serves one staged file, at the same port in every plan. */
async function serveIn(agent, content) {
  await agent.write("page", content);
  const script = `require("http").createServer((_, it) => it.end(require("fs").readFileSync("page"))).listen(3000, "localhost", () => console.log("up"))`;
  const process = await start(agent, `node -e '${script}'`);
  await outputUntil(agent, process, "up");
  return process;
}

const textAt = async (url) => (await fetch(url)).text();
const connectTo = (port) => once(connect(port, "127.0.0.1"), "connect");

test("a forwarded port shows the operator a plan's staged work, until it is stopped or the plan ends", async () => {
  const daemon = await startOffline();
  const [one, two] = await Promise.all([agentWith(daemon, []), agentWith(daemon, [])]);
  await expect(one.call("plan.forward", { id: one.id, port: 3000 })).rejects.toThrow(/operator/);
  const url = (await daemon.cli(["plan", "forward", one.id, "3000"])).stdout.trim();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(await textAt(url)).toContain("nothing listens on port 3000");

  const [process] = await Promise.all([serveIn(one, "one"), serveIn(two, "two")]);
  const second = await daemon.call("plan.forward", { id: two.id, port: 3000 });
  expect(await Promise.all([url, url, url, second.url].map(textAt))).toEqual(["one", "one", "one", "two"]);
  await one.write("page", "edited");
  expect(await textAt(url)).toBe("edited");
  await one.run("shell.stop", { process });
  expect(await textAt(url)).toContain("nothing listens");

  const first = await daemon.call("plan.forward", { id: one.id, port: 3000 });
  expect(first.url).toBe(url);
  await daemon.cli(["plan", "forward", one.id, "3000", "--stop"]);
  await daemon.call("plan.discard", { id: two.id });
  for (const { local_port } of [first, second])
    await expect(connectTo(local_port)).rejects.toThrow("ECONNREFUSED");
  await expect(daemon.call("plan.forward", { id: two.id, port: 3000 })).rejects.toThrow("discarded");
  await expect(daemon.call("plan.forward", { id: one.id, port: 3000, stop: true })).rejects.toThrow(
    "not forwarded",
  );
});

test("a forward carries a server that speaks first, and a port that is taken is refused", async () => {
  const [daemon, taken] = await Promise.all([startOffline(), startTcpServer(() => {})]);
  const agent = await agentWith(daemon, []);
  const script = `require("net").createServer((it) => { it.write("hello "); it.pipe(it) }).listen(4000, () => console.log("up"))`;
  await outputUntil(agent, await start(agent, `node -e '${script}'`), "up");
  const forward = (more) => daemon.call("plan.forward", { id: agent.id, port: 4000, ...more });
  await expect(forward({ local_port: taken.port })).rejects.toThrow("EADDRINUSE");
  const { local_port } = await forward();
  expect((await connect(local_port, "127.0.0.1").end("echo").toArray()).join("")).toBe("hello echo");
});
