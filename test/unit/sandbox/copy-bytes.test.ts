import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { copyBytes } from "../../../sandbox/files/disk/copy-bytes.ts";
import { scratch } from "../../support/system.ts";

test("a file is copied whole, whatever its size, and with wx never over another", async () => {
  for (const size of [0, 1, 2 ** 20, 2 ** 21 + 1]) {
    const bytes = randomBytes(size);
    const folder = scratch({ from: bytes });
    const [from, to] = [join(folder, "from"), join(folder, "to")];
    await copyBytes(from, to, "wx");
    await expect(copyBytes(from, to, "wx")).rejects.toMatchObject({ code: "EEXIST" });
    expect(readFileSync(to).equals(bytes)).toBe(true);
  }
});

test("the copy of a file that is emptied meanwhile comes to an end", async () => {
  const folder = scratch({ from: Buffer.alloc(2 ** 25) });
  const [from, to] = [join(folder, "from"), join(folder, "to")];
  const copying = copyBytes(from, to, "w");
  while (!existsSync(to)) await nextTurn();
  truncateSync(from);
  await copying;
  expect(statSync(to).size).toBeLessThan(2 ** 25);
});
