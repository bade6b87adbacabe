// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
// Each use of a wrapped client's own tools, through the real hook program.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { stepping } from "../../support/stepping.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, DESCRIBE, describeTree } from "../../support/workspace.ts";
import { startWithManualClock } from "../limits/manual-clock.ts";
import { wrapStandIn } from "./stand-in.ts";

shareDaemons();

async function wrapUnder(daemon, profile, files = {}) {
  const workspace = scratch(files);
  const name = await daemon.profile(profile);
  const client = await wrapStandIn(daemon, workspace, ["--profile", name, "--", "codex"]);
  const newestJob = async () => {
    const [{ id }] = (await daemon.call("job.list", { limit: 1 })).jobs;
    return daemon.call("job.get", { id });
  };
  return { ...client, workspace, newestJob };
}

const patchOf = (...headers) => ({
  command: ["*** Begin Patch", ...headers.map((it) => `*** ${it}\n+text`), "*** End Patch"].join("\n"),
});

test("what a profile says of the built-in tools holds for the clients' own", async () => {
  const daemon = await startDaemon();
  const deny = (tool, when) => ({ tool, when, then: "deny" });
  const rules = [
    deny("shell.exec", "input.command.contains('git push')"),
    deny("fs.{write,edit}", "input.path.startsWith('ci/')"),
    deny("fs.edit", "input.new.contains('TODO')"),
    deny("fs.read", "input.path == '.env'"),
    deny("agent.Skill", "input.skill == 'deploy'"),
  ];
  const guards = { rules, tool_denylist: ["http.get"], max_consecutive_failures: null };
  const { use, plan, workspace, newestJob } = await wrapUnder(daemon, { guards });

  const cases = [
    ["Bash", { command: "git push" }, { command: "git status # größe" }],
    ["Monitor", { command: "git push" }, { command: "ls" }],
    ["run_shell_command", { command: "git push" }, { command: "ls" }],
    ["Write", { file_path: `${workspace}/ci/run` }, { file_path: "/tmp/ci/run" }],
    ["write_file", { file_path: "a/../ci/run", path: "a", paths: ["a"] }, { file_path: "a/ci/run" }],
    ["Edit", { file_path: "a", new_string: "TODO" }, { file_path: "a", new_string: "done" }],
    ["replace", { file_path: "./ci/run", new_string: "" }, { file_path: "a", new_string: "" }],
    ["apply_patch", patchOf("Add File: a", "Update File: ci/run"), patchOf("Add File: a", "Delete File: b")],
    ["apply_patch", patchOf("Update File: a", "Move to: ci/run"), patchOf("Update File: a", "Move to: b")],
    ["Read", { file_path: `${workspace}/.env` }, { file_path: `${workspace}/ci/run` }],
    ["read_file", { file_path: ".env" }, { file_path: "a" }],
    ["read_file", { file_path: "@.env" }, { file_path: "@types/a" }],
    ["write_file", { file_path: "ci%2Frun" }, { file_path: "100%" }],
    ["read_many_files", { include: ["a", ".env"], path: "a" }, { include: ["a", "b"] }],
    ["Skill", { skill: "deploy" }, { skill: "review" }],
  ];
  for (const [tool, refused, allowed] of cases) {
    expect(await use(tool, refused), tool).toMatch(/^Toolward refused this call\. The rule .* refuses/);
    await expectRefused(daemon, await newestJob(), "tool_denied");
    expect(await use(tool, allowed), tool).toBe("allowed");
    expect(await newestJob()).toMatchObject({ tool: `agent.${tool}`, state: "succeeded", input: allowed });
  }
  expect(await use("write_file", { file_path: "run" }, `${workspace}/ci`)).toContain("refuses");
  expect(await use("WebFetch", { url: "https://example.com" })).toContain("denylist");

  const explain = (tool, input) => daemon.call("policy.explain", { plan, tool, input });
  expect(await explain("agent.Bash", { command: "git push" })).toMatchObject({ rules: ["guards.rules[0]"] });
  expect(await explain("agent.Bash", { command: "ls" })).toMatchObject({ decision: "allow" });
  expect(await explain("agent.Read", { file_path: ".env" })).toMatchObject({ decision: "deny" });
  const stranger = await agentIn(daemon, workspace);
  await expectRefused(daemon, await stranger.submit("agent.Bash", { command: "ls" }), "unknown_tool");
});

test("each use that may write has a checkpoint, which restores exactly", async () => {
  const daemon = await startDaemon();
  const { use, shell, plan, workspace, end } = await wrapUnder(daemon, {}, { kept: "1", "old/file": "2" });
  const steps = [
    ["Bash", "echo one >kept; chmod +x kept; ln -s kept link"],
    ["Read", "true"],
    ["a new.tool", "rm -r old; mkdir -p deep/er; echo two >deep/er/file"],
    ["mcp__toolward__gated", "true"],
    ["Edit", "echo three >>kept; rm link"],
  ];
  const before = [];
  for (const [tool, script] of steps) {
    expect(await use(tool, {})).toBe("allowed");
    before.push(await shell(DESCRIBE));
    await shell(script);
  }
  await end();

  const { checkpoints } = await daemon.call("plan.checkpoints", { id: plan });
  const tools = checkpoints.map(({ tool }) => tool);
  expect(tools).toEqual(["wrap.start", "agent.Bash", "agent.a_new_tool", "agent.Edit"]);
  const { jobs } = await daemon.call("job.list", { plan });
  expect(jobs.map(({ tool }) => tool).toSorted()).toEqual([...tools, "agent.Read"].toSorted());
  await daemon.call("plan.rollback", { id: plan, checkpoint: checkpoints[3].id });
  const resumed = await wrapStandIn(daemon, workspace, ["--resume", plan, "--", "codex"]);
  expect(await resumed.shell(DESCRIBE)).toBe(before[4]);
  await resumed.end();
  await daemon.call("plan.rollback", { id: plan, checkpoint: checkpoints[2].id });
  await daemon.call("plan.apply", { id: plan });
  expect(describeTree(workspace).trimEnd()).toBe(before[2]);
});

test("a use's checkpoint has the earlier writes, though a crash came before they were staged", async () => {
  const home = scratch();
  const stepper = stepping(`${home}/stages`);
  const daemon = await startDaemon({ home, env: stepper.env, fresh: true });
  const { use, shell, plan, workspace } = await wrapUnder(daemon, {});
  await use("Bash", {});
  await shell("echo one > earlier");
  const stop = await stepper.stopAt(1, () => ({ pid: daemon.pid, work: use("Edit", {}) }));
  expect(stop.isStopped).toBe(true);
  process.kill(daemon.pid, "SIGKILL");
  await daemon.exited;
  await daemon.start();

  const { checkpoints } = await daemon.call("plan.checkpoints", { id: plan });
  const checkpoint = checkpoints.find(({ tool }) => tool === "agent.Edit").id;
  await daemon.call("plan.rollback", { id: plan, checkpoint });
  await daemon.call("plan.apply", { id: plan });
  expect(describeTree(workspace)).toContain("earlier");
});

test("a hook waits for an approval, which is withdrawn when the hook has gone or its time is up", async () => {
  const { daemon, skip } = await startWithManualClock({ holdsFromMs: LIMITS.hook_wait_ms / 2 });
  const { use, shell } = await wrapUnder(daemon, { extends: "review" });
  const pending = async () => (await daemon.call("approval.list")).approvals[0];
  const stateOf = async ({ id }) => (await daemon.call("approval.get", { id })).state;
  async function asking(meanwhile) {
    const answer = use("Bash", { command: "make" });
    const approval = await until(pending);
    await meanwhile(approval);
    return [await answer, await stateOf(approval)];
  }
  const deciding = (decision, reason) =>
    asking(({ id }) => daemon.call("approval.decide", { id, decision, reason }));

  expect(await use("Read", { file_path: "a" })).toBe("allowed");
  expect(await deciding("approve")).toEqual(["allowed", "approved"]);
  expect(await deciding("deny", "not at night")).toEqual([expect.stringContaining("not at night"), "denied"]);
  const late = await asking(async (approval) => {
    await skip(LIMITS.hook_wait_ms - 60_000);
    expect(await stateOf(approval)).toBe("pending");
    await skip(60_000);
    await expect.poll(() => stateOf(approval)).toBe("withdrawn");
  });
  expect(late[0]).toContain("Call again to ask again");

  await shell(`echo '{"tool_name":"Bash","tool_input":{}}' | bash /.jail/hook 2>/tmp/said & hook=$!`);
  const abandoned = await until(pending);
  expect(await shell("kill -9 $hook; wait $hook 2>/dev/null; cat /tmp/said")).toContain(
    "this call was not run",
  );
  await expect.poll(() => stateOf(abandoned)).toBe("withdrawn");
});

test("a hook refuses bad input, and fails when the daemon does not answer", async () => {
  const daemon = await startDaemon();
  const { use, hookOn, shell, plan } = await wrapUnder(daemon, {});
  const writing = (bytes) =>
    hookOn(`printf '{"tool_name":"Write","tool_input":{"content":"%0${bytes}d"}}' 0`);
  const patching = (files) =>
    use("apply_patch", patchOf(...Array.from({ length: files }, (_, index) => `Add File: ${index}`)));

  expect(await hookOn("echo '{'")).toContain("not JSON");
  expect(await hookOn("echo '{}'")).toContain("tool_name");
  expect(await use("Bash", JSON.parse(`${"[".repeat(500)}${"]".repeat(500)}`))).toContain("nested");
  expect(await writing(LIMITS.input_bytes * 2)).toContain("Send it in smaller parts");
  expect(await patching(LIMITS.hook_paths + 1)).toContain("Send it in smaller parts");
  expect((await daemon.call("job.list", { plan })).jobs).toMatchObject([{ tool: "wrap.start" }]);
  expect(await writing(LIMITS.input_bytes - 1000)).toBe("allowed");
  expect(await patching(LIMITS.hook_paths)).toBe("allowed");

  const ask = `<<<'{"tool_name":"Read","tool_input":{}}' 2>/dev/null || echo failed`;
  const altered = (change) => shell(`sed -E '${change}' /.jail/hook >/tmp/hook; bash /tmp/hook ${ask}`);
  expect(await altered("")).toBe("{}");
  expect(await altered("s/Bearer /Bearer x/")).toBe("failed");
  expect(await altered("s|(/dev/tcp/.*/)[0-9]+|\\11|")).toBe("failed");
});
