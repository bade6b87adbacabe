// Calls to a gated server that come together share one refresh of its files.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { referenceServer, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";

test("calls that come together all see the file that the user has just saved", async () => {
  const workspace = scratch({ note: "" });
  const files = { ...referenceServer("filesystem", "."), tools: { read_text_file: { effect: "read" } } };
  const daemon = await startDaemon({ config: { mcp_servers: { files } } });
  await daemon.call("mcp.list");
  const agent = await daemon.agent({ workspace, profile: "full-auto" });
  const path = join(workspace, "note");
  const read = async () => textOf((await agent.submit("files.read_text_file", { path })).output);
  for (let version = 0; version < 5; version++) {
    writeFileSync(`${path}.new`, `${version}`);
    renameSync(`${path}.new`, path);
    expect(await Promise.all([read(), read(), read()])).toEqual(Array(3).fill(`${version}`));
  }
});
