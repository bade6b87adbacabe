// A second write in one tick of the clock leaves a file's times as they are. With ticks of a second, that is easy to meet.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, sh } from "../../support/workspace.ts";

test("a command's write is staged though the file was written just before, with the same size", async () => {
  const folder = scratch();
  // Inodes of 128 bytes have no room for the fractions of a second.
  sh(
    folder,
    "truncate -s 2G image; mkfs.ext4 -q -I 128 image 2>&1; mkdir mounted; mount -o loop image mounted",
  );
  onTestFinished(() => void sh(folder, "umount --lazy mounted"));
  const daemon = await startDaemon({ home: join(folder, "mounted/home") });
  const agent = await agentIn(daemon, scratch());
  for (const digit of [1, 2, 3, 4]) {
    await agent.shell(`echo ${digit} > count`);
    expect(await agent.read("count")).toBe(`${digit}\n`);
  }
  await agent.write("count", "5\n");
  await agent.shell("echo 6 > count");
  expect(await agent.read("count")).toBe("6\n");
});
