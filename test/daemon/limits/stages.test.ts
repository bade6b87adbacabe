// The limits on what a plan stages, and on what it remembers of the user's files.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, sh, startInWorkspace } from "../../support/workspace.ts";
import { list, probeOf, toolOf } from "./bound.ts";

shareDaemons();

const READS = {
  lookFor: `async (count, { fs }) => {
    for (let n = 0; n < count; n++) await fs.stat("absent" + n).catch(() => {});
  }`,
  peekAt: "async (paths, { fs }) => { for (const path of paths) await fs.readBytes(path, { length: 1 }); }",
};
const tools = { probe: toolOf(READS, { grants: { workspace: "read" }, limits: { timeout_ms: 120_000 } }) };

async function marked(agent) {
  const { files } = await agent.call("plan.diff", { id: agent.id });
  return files.filter((file) => file.changed_by_user).map(({ path }) => path);
}

test("a job that would stage too many bytes fails before they are copied", async () => {
  const { agent } = await startInWorkspace({}, { config: { max_stage_mb: 1 } });
  const refusalOf = async (bytes) =>
    (await agent.submit("shell.exec", { command: `yes | head -c 2M > sparse; truncate -s ${bytes} sparse` }))
      .error.message;
  // At the job's limit, the plan's smaller quota refuses instead, which spares this test the copy.
  expect(await refusalOf(LIMITS.bytes_per_job)).toContain("a plan may stage 1 MB");
  expect(await refusalOf(LIMITS.bytes_per_job + 1)).toContain(`one job may stage ${LIMITS.bytes_per_job}`);
});

test("a file that is read past the limit counts as unread, so the user's change of it is marked", async () => {
  const { agent, workspace } = await startInWorkspace({ last: "old\n", past: "old\n" }, { tools });
  await probeOf(agent)("lookFor")(LIMITS.seen_files_per_plan - 1);
  for (const path of ["last", "past"]) await agent.read(path);
  sh(workspace, "echo mine | tee -a last past");
  for (const path of ["last", "past"]) await agent.write(path, "agent\n");
  expect(await marked(agent)).toEqual(["past"]);
  await expect(agent.apply()).rejects.toThrow(": last.");
}, 120_000);

test("past the limit no copy is kept of what is read, and the user's change is still a conflict", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "old\n" }, { tools });
  const large = list(LIMITS.seen_bytes_per_plan / LIMITS.file_read_bytes, String);
  sh(
    workspace,
    `for n in ${large.join(" ")}; do echo $n > $n; truncate -s ${LIMITS.file_read_bytes} $n; done`,
  );
  await probeOf(agent)("peekAt")([...large, "a"]);
  expect(Number(sh(daemon.home, `ls stages/${agent.id}/seen | wc -l`))).toBe(large.length);
  sh(workspace, "echo mine >> a");
  await agent.write("a", "agent\n");
  await expect(agent.apply()).rejects.toThrow(": a.");
});

// Without the daemon's survey of the workspace's folders, edits in a folder and its parent look like a move.
async function markedAfterWorkIn(agent, workspace, folders) {
  // Nothing signals the end of the survey, so this sleeps. The folders that matter here are surveyed first.
  await sleep(2000);
  for (const folder of folders) sh(workspace, `touch ${folder}/mine ${folder}/../mine`);
  for (const folder of folders) await agent.write(`${folder}/file`, "agent\n");
  return marked(agent);
}

async function expectDoubtBeyond(count, make) {
  const workspace = scratch({ "near/file": "old\n", "near/x/far/file": "old\n" });
  const parts = list(20, (n) => join(workspace, `part${n}`));
  for (const part of parts) mkdirSync(part);
  for (let n = 0; n < count; n++) make(join(parts[n % parts.length], `${n}`));
  const agent = await agentIn(await startDaemon(), workspace);
  expect(await markedAfterWorkIn(agent, workspace, ["near", "near/x/far"])).toEqual(["near/x/far/file"]);
}

test("past the limit of surveyed folders, doubt about a folder marks its files", () =>
  expectDoubtBeyond(LIMITS.surveyed_folders, mkdirSync));

test("past the limit of surveyed names, doubt about a folder marks its files", () =>
  expectDoubtBeyond(LIMITS.surveyed_names, (path) => writeFileSync(path, "")));

test("past the limit of surveyed plans, the longest unused one is in doubt about every folder", async () => {
  const { daemon, agent: oldest, workspace } = await startInWorkspace({ "a/file": "old\n" }, { fresh: true });
  const next = await agentIn(daemon, workspace);
  const elsewhere = scratch();
  for (let n = 1; n < LIMITS.surveyed_plans; n++) {
    const { id } = await daemon.call("session.create", { workspace: elsewhere });
    await daemon.call("plan.create", { session: id });
  }
  expect(await markedAfterWorkIn(next, workspace, ["a"])).toEqual([]);
  await oldest.write("a/file", "agent\n");
  expect(await marked(oldest)).toEqual(["a/file"]);
});

test("a deleted file past the limit is not hashed, so that even a touch of it is a conflict", async () => {
  const workspace = scratch();
  const { hashed_deletions, hashed_deletion_bytes } = LIMITS;
  sh(workspace, `mkdir many; cd many; touch $(seq ${hashed_deletions + 1})`);
  sh(workspace, `truncate -s ${hashed_deletion_bytes} at; truncate -s ${hashed_deletion_bytes + 1} past`);
  const agent = await agentIn(await startDaemon(), workspace, { profile: "auto" });
  for (const path of ["many", "at", "past"]) await agent.run("fs.delete", { path, recursive: true });
  sh(workspace, "touch many/* at past");
  await expect(agent.apply()).rejects.toThrow(/: many\/\d+, past\./);
}, 120_000);
