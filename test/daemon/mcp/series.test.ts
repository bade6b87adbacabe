// During a series of calls the overlay is remounted in another way, and calls that come together share a remount.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { referenceServer, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";

test("every call of a long series sees the file that the user has just saved", async () => {
  const workspace = scratch({ note: "" });
  const files = { ...referenceServer("filesystem", "."), tools: { read_text_file: { effect: "read" } } };
  const daemon = await startDaemon({ config: { mcp_servers: { files } } });
  await daemon.call("mcp.list");
  const agent = await daemon.agent({ workspace, profile: "full-auto" });
  const path = join(workspace, "note");
  const read = async () => textOf((await agent.submit("files.read_text_file", { path })).output);
  for (let version = 0; version < 40; version++) {
    writeFileSync(`${path}.new`, `${version}`);
    renameSync(`${path}.new`, path);
    expect(await Promise.all([read(), read()])).toEqual([`${version}`, `${version}`]);
  }
});
