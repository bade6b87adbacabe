// Work that has ended leaves nothing in the daemon's heap. `npm run soak` looks for more of this kind.
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { HEAP_PROBE, liveHeapOf } from "../../support/heap.ts";
import { fetcher, startServer } from "../../support/http.ts";
import { scratch } from "../../support/system.ts";
import { startWrapping } from "../wrap/wrapping.ts";

const probed = () => ({
  NODE_OPTIONS: `--require ${JSON.stringify(HEAP_PROBE)}`,
  HEAP_FILE: join(scratch(), "heap"),
});
const countOf = (daemon, field) =>
  expect.poll(async () => (await liveHeapOf(daemon))[field], { timeout: 20_000, interval: 250 });

test("a fetch that has ended is not kept, and neither is its job", async () => {
  const { host, url } = await startServer();
  const daemon = await startDaemon({
    env: probed(),
    tools: { get: fetcher({ grants: { network: [host] } }) },
  });
  const agent = await daemon.agent();
  expect((await agent.submit("get", { url })).output.status).toBe(200);
  await countOf(daemon, "signal_objects").toBe(0);
});

test("of a wrapped program that has ended, the output is kept, and not its jail with the plan's files", async () => {
  const { daemon, wrap, newestRun } = await startWrapping({}, { env: probed() });
  expect((await wrap(["--", "sh", "-c", "echo work > file; echo done"])).code).toBe(0);
  const { plan } = await newestRun();
  await daemon.call("plan.discard", { id: plan });
  await countOf(daemon, "child_objects").toBe((await daemon.call("status")).hosts.length);
  expect((await daemon.call("wrap.screen", { plan })).screen.lines).toEqual([[{ text: "done" }]]);
  expect(await daemon.cli(["attach", plan])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("done"),
  });
});
