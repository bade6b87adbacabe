// A workspace on a real file system that ignores case, as macOS's and Windows's do. Mounting one takes root.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { scratch, writeFiles } from "../../support/system.ts";
import { agentIn, sh } from "../../support/workspace.ts";

async function startOnExfat() {
  const folder = scratch();
  const device = sh(
    folder,
    "truncate -s 32M image; mkfs.exfat image >/dev/null; losetup --find --show image",
  ).trim();
  onTestFinished(() => sh(folder, `umount --lazy mounted; losetup --detach ${device}`));
  sh(folder, `mkdir mounted; mount.exfat-fuse ${device} mounted >/dev/null 2>&1`);
  const workspace = join(folder, "mounted");
  writeFiles(workspace, { "src/button.tsx": "button\n", "Readme.md": "read me\n" });
  const daemon = await startDaemon({ config: { stage: "copy" } });
  const files = () => sh(workspace, "grep -r '' . | LC_ALL=C sort");
  return { workspace, files, agent: await agentIn(daemon, workspace), daemon };
}

test("a move that changes only the case is staged, applied and undone", async () => {
  const { agent, files } = await startOnExfat();
  const before = files();
  await agent.run("fs.move", { from: "src/button.tsx", to: "src/Button.tsx", overwrite: true });
  expect(await agent.changes()).toEqual(["added src/Button.tsx", "deleted src/button.tsx"]);
  await agent.shell("mv Readme.md README.md");
  await agent.run("fs.move", { from: "src", to: "Src" });
  await agent.apply();
  expect(files()).toBe("./README.md:read me\n./Src/Button.tsx:button\n");
  await agent.undo();
  expect(files()).toBe(before);
});

test("a name in any case means the file as it is spelt on disk, or in the stage", async () => {
  const { agent, files } = await startOnExfat();
  expect(await agent.run("fs.read", { path: "README.MD" })).toMatchObject({ path: "Readme.md" });
  await agent.write("SRC/BUTTON.tsx", "changed\n");
  await agent.write("Ünï.txt", "first\n");
  await agent.write("üNÏ.TXT", "second\n");
  await agent.run("fs.delete", { path: "readme.md" });
  expect(await agent.changes()).toEqual(["deleted Readme.md", "modified src/button.tsx", "added Ünï.txt"]);
  await agent.apply();
  expect(files()).toBe("./src/button.tsx:changed\n./Ünï.txt:second\n");
});

test("paths that would collide are refused by name, and nothing is lost", async () => {
  const { agent, files, workspace } = await startOnExfat();
  for (const [command, names] of [
    ["echo other > README.md", '"Readme.md" and "README.md"'],
    ["mkdir SRC", '"src" and "SRC"'],
    ["mkdir new; touch new/a new/A", /"new\/a" and "new\/A"|"new\/A" and "new\/a"/],
  ]) {
    expect((await agent.submit("shell.exec", { command })).error?.message).toMatch(names);
  }
  expect(await agent.changes()).toEqual([]);

  await agent.write("notes", "the agent's\n");
  writeFiles(workspace, { NOTES: "the user's\n" });
  const theirs = files();
  await expect(agent.apply()).rejects.toThrow(": notes.");
  expect(files()).toBe(theirs);
});
