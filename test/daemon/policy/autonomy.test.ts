// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { expect, test } from "vitest";
import { approve, fateOf, fatesOf, startWith } from "../../support/policy.ts";
import { scratch } from "../../support/system.ts";

const OPERATIONS = ["start_execute", "read_call", "write_call", "external_call", "rollback", "apply"];
const BUILT_INS = {
  manual: [[1, 1, 1, 1, 1, 1], "asked asked asked asked unsafe_tool sandbox_required"],
  review: [[0, 0, 1, 1, 1, 1], "ran asked asked asked unsafe_tool sandbox_required"],
  supervised: [[1, 0, 0, 1, 1, 1], "ran asked asked asked unsafe_tool sandbox_required"],
  cautious: [[0, 0, 0.6, 0.7, 0.6, 1], "ran asked asked asked unsafe_tool sandbox_required"],
  trusted: [[0, 0, 0, 0, 1, 1], "ran ran ran asked unsafe_tool sandbox_required"],
  auto: [[0, 0, 0, 0, 0, 1], "ran ran ran asked unsafe_tool sandbox_required"],
  ci: [[0, 0, 0, 0, 0, 0], "ran ran ran approval_unavailable unsafe_tool sandbox_required"],
  "full-auto": [[0, 0, 0, 0, 0, 0], "ran ran ran asked ran ran"],
};

test("the eight built-in profiles have their thresholds, and act on them", async () => {
  const tools = ["read", "write", "send", "guarded", "unsafe", "worker.write"];
  const daemon = await startWith(tools);
  const { profiles } = await daemon.call("automation_profile.list");
  expect(profiles.map(({ name }) => name)).toEqual(Object.keys(BUILT_INS));
  for (const { name, thresholds, safety } of profiles) {
    const [row, fates] = BUILT_INS[name];
    const isStrict = name !== "full-auto";
    expect(
      OPERATIONS.map((operation) => thresholds[operation]),
      name,
    ).toEqual(row);
    expect(safety, name).toEqual({
      require_sandbox: isStrict,
      require_checkpoints: isStrict,
      allow_unsafe_tools: !isStrict,
      require_human_approval: false,
      allowed_skill_categories: [],
      max_cost_per_plan: null,
      max_total_cost: null,
      max_retries_per_step: 3,
    });
    const agent = await daemon.agent({ profile: name, workspace: scratch() });
    expect((await fatesOf(daemon, agent, tools)).join(" "), name).toBe(fates);
  }
});

test("supervised asks before the first change alone, and the change of phase records its confidence", async () => {
  const daemon = await startWith(["read", "write", "send"]);
  const agent = await daemon.agent({ profile: "supervised" });
  const phase = async () => (await agent.call("plan.get", { id: agent.plan.id })).phase;
  await agent.submit("read");
  const first = await agent.submit("write");
  expect(await phase()).toBe("strategize");
  await approve(daemon, first);
  expect(await phase()).toBe("execute");
  expect(await fatesOf(daemon, agent, ["write", "send"])).toEqual(["ran", "asked"]);
  expect(await daemon.events({ type: "plan.phase_changed" })).toMatchObject([
    { job: first.id, context: { confidence: 0.53, factors: { risk: 0.4 } } },
  ]);
});

test("a tool earns autonomy in one project, keeps it over a restart, and loses it by failing", async () => {
  const daemon = await startWith(["write"]);
  const workspace = scratch();
  const agent = await daemon.agent({ profile: "cautious", workspace });
  for (const past_success of [1 / 2, 2 / 3]) {
    const job = await agent.submit("write", { confidence: 1 });
    const grounds = {
      confidence: expect.closeTo(0.3 * past_success + 0.3 * 0.6 + 0.2),
      factors: { past_success: expect.closeTo(past_success), familiarity: 0, risk: 0.4, complexity: 0 },
    };
    expect(await daemon.call("approval.get", { id: job.approval })).toMatchObject(grounds);
    expect(await daemon.events({ job: job.id, type: "approval.requested" })).toMatchObject([
      { guard_name: "thresholds.write_call", result: "asked", context: grounds },
    ]);
    await approve(daemon, job);
  }

  await daemon.crashAndRestart();
  const next = await daemon.agent({ profile: "cautious", workspace });
  const earned = await next.submit("write");
  expect(await daemon.events({ job: earned.id, type: "job.admitted" })).toMatchObject([
    { result: "allowed", context: { confidence: 0.605, factors: { past_success: 0.75 } } },
  ]);
  const stranger = await daemon.agent({ profile: "cautious", workspace: scratch() });
  expect(await fateOf(daemon, await stranger.submit("write"))).toBe("asked");
  expect(await fatesOf(daemon, next, [["write", { fail: 1 }], "write"])).toEqual(["failed", "asked"]);
});

test("a confidence that equals the threshold is enough, and an unsafe tool has the most risk", async () => {
  const daemon = await startWith(["read", "unsafe"]);
  for (const [tool, read_call, fate] of [
    ["read", 0.651, "asked"],
    ["read", 0.65, "ran"],
    ["unsafe", 0.351, "asked"],
    ["unsafe", 0.35, "ran"],
  ]) {
    const agent = await daemon.agent({ profile: { extends: "full-auto", thresholds: { read_call } } });
    expect(await fatesOf(daemon, agent, [tool])).toEqual([fate]);
  }
});

test("an unattended plan is not offered the tools that would always ask", async () => {
  const tools = ["guarded", "paid", "read", "send", "write"];
  const daemon = await startWith(tools);
  const guards = { rules: [{ tool: "paid", then: "ask" }] };
  for (const [profile, offered] of [
    [{ extends: "ci", guards, thresholds: { external_call: 1 } }, ["read", "write"]],
    [{ extends: "supervised", unattended: true }, ["paid", "read"]],
    [{ extends: "manual", guards }, tools],
  ]) {
    const agent = await daemon.agent({ profile });
    const listed = (await agent.call("tool.list", { plan: agent.plan.id })).tools;
    expect(tools.filter((tool) => listed.find(({ name }) => name === tool).allowed)).toEqual(offered);
    const fates = await fatesOf(daemon, agent, tools);
    expect(tools.filter((_, index) => fates[index] !== "approval_unavailable")).toEqual(offered);
  }
});
