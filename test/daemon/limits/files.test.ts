// The limits on reading, staging and showing a workspace's files.
import { statfsSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { smallDisk } from "../../support/disks.ts";
import { scratch } from "../../support/system.ts";
import { expectBounds, list, outcomeOf, outputOf, probeOf, text, toolOf } from "./bound.ts";

const FUNCTIONS = {
  read: "async (path, { fs }) => (await fs.readText(path)).length",
  list: `(limit, { fs }) => fs.list(".", { limit })`,
  search: "(path, { fs }) => fs.search('x', { path })",
  write: "({ path, text, times = 1 }, { fs }) => fs.write(path, text.repeat(times))",
  // The function fails at its end, so that the daemon need not store all the paths that it made.
  makePaths: `async (count, { fs }) => {
    const chain = (n) => n + "/a".repeat(9);
    await Promise.all(Array.from({ length: count / 10 }, (_, n) => fs.mkdir(chain(n))));
    throw new Error(await fs.mkdir("more").then(() => "one more was made", (error) => "then " + error.message));
  }`,
};

async function setUp(files = {}) {
  // The largest write is held several times over on its way out, which must not be what stops it.
  const limits = { timeout_ms: 120_000, memory_mb: 512 };
  const manifest = { effect: "write", grants: { workspace: "write" }, limits };
  const daemon = await startDaemon({ tools: { probe: toolOf(FUNCTIONS, manifest) } });
  const workspace = scratch(files);
  const agent = await daemon.agent({ workspace });
  const probe = probeOf(agent);
  return {
    workspace,
    probe,
    write: (path, content, times = 1) => probe("write")({ path, text: content, times }),
    diff: (path = undefined) => agent.call("plan.diff", { id: agent.plan.id, path }),
  };
}

test("each use of ctx.fs works at its limit, and throws past it", async () => {
  const longest = text(LIMITS.search_line_chars);
  const { workspace, probe, write } = await setUp({ large: "", link0: "", lines: `${longest}y\n${longest}` });
  for (let n = 1; n <= LIMITS.symlink_hops + 1; n++) symlinkSync(`link${n - 1}`, join(workspace, `link${n}`));
  const readOfSize = (bytes) => {
    truncateSync(join(workspace, "large"), bytes);
    return probe("read")("large");
  };
  await expectBounds([
    ["file_read_bytes", readOfSize, "one read takes #"],
    ["page_entries", probe("list"), "to be <=#"],
    ["symlink_hops", (n) => probe("read")(`link${n}`), "is a loop of links"],
    // In a staged new folder the disk checks no names, so these refusals are the stage's own.
    ["file_name_bytes", (n) => write(`new${n}/${text(n)}`, ""), "is too long"],
    ["path_bytes", (n) => write("file".padStart(n, `${text(98)}/`), ""), "is too long"],
    ["file_write_bytes", (n) => write("written", "x", n), "one write takes #"],
  ]);
  const { matches } = await probe("search")("lines");
  expect(matches.map((match) => match.text)).toEqual([`${longest} [... omitted end of long line]`, longest]);
});

test("one job changes as many paths as the limit, and no more", async () => {
  const { probe, diff } = await setUp();
  const { paths_per_job } = LIMITS;
  expect(await outcomeOf(() => probe("makePaths")(paths_per_job))).toContain(
    `then one job may change ${paths_per_job} paths`,
  );
  expect((await diff()).files).toEqual([]);
}, 120_000);

test("a diff shows a large file as binary and a tangled one as replaced, and says when it is cut", async () => {
  const { diff_file_bytes, patch_bytes } = LIMITS;
  // Diffing lines against their reverse takes quadratic time: seconds, for this many.
  const lines = list(6000, (n) => `${n}\n`);
  const { write, diff } = await setUp({ tangled: `same\n${lines.join("")}`, plain: "same\nold\n" });
  await write("tangled", `same\n${lines.toReversed().join("")}`);
  await write("plain", "same\nnew\n");
  expect((await diff("plain")).patch).toContain("\n same\n");
  expect((await diff("tangled")).patch.slice(0, 200)).toContain("\n-same\n");

  await write("size/at", "x", diff_file_bytes);
  await write("size/past", "x", diff_file_bytes + 1);
  expect((await diff("size")).patch.match(/^Binary.*/gm)).toEqual([
    "Binary files /dev/null and b/size/past differ",
  ]);

  const parts = 4;
  for (let n = 0; n < parts; n++) await write(`sum/${n}`, "x", patch_bytes / parts - 1000);
  const room = patch_bytes - (await diff("sum")).patch.length;
  const patchWith = async (more) => {
    await write("sum/0", "x", patch_bytes / parts - 1000 + more);
    const { patch, truncated, file_count } = await diff("sum");
    return { shown: patch.match(/^diff /gm).length, truncated, file_count };
  };
  expect(await patchWith(room)).toEqual({ shown: parts, truncated: false, file_count: parts });
  expect(await patchWith(room + 1)).toEqual({ shown: parts - 1, truncated: true, file_count: parts });
});

test("staging fails while the disk has less free than the reserve", async () => {
  const disk = await smallDisk();
  const agent = await (await startDaemon(disk)).agent({ workspace: scratch() });
  const ballast = join(disk.outside, "ballast");
  const writeWithFree = (bytes) => {
    writeFileSync(ballast, "");
    const { bavail, bsize } = statfsSync(disk.outside);
    writeFileSync(ballast, Buffer.alloc(bavail * bsize - bytes));
    return outcomeOf(() => outputOf(agent.submit("fs.write", { path: "a", content: `${bytes}` })));
  };
  // The database is on the same disk, and grows a little with each call.
  const margin = 4 * 2 ** 20;
  expect(await writeWithFree(LIMITS.disk_reserve_bytes - margin)).toContain("nearly full");
  expect(await writeWithFree(LIMITS.disk_reserve_bytes + margin)).toBe("accepted");
});
