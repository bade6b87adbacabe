import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { errorOf, fatesOf, startWith } from "../../support/policy.ts";
import { scratch } from "../../support/system.ts";

test("the profile comes whole from the highest tier that names one", async () => {
  const root = scratch();
  for (const folder of ["shop/src", "shop/vendor", "shop-2"])
    mkdirSync(join(root, folder), { recursive: true });
  symlinkSync(join(root, "shop"), join(root, "link"));
  const config = {
    default_profile: "trusted",
    projects: { [`${root}/link/`]: { profile: "manual" }, [`${root}/shop/vendor`]: { profile: "review" } },
    actions: { nightly: { profile: "ci" }, short: { guardrails: { max_steps: 5 } } },
  };
  const daemon = await startWith(["read"], { config, env: { TOOLWARD_PROFILE: "full-auto" } });
  const planIn = async (folder, profile, params) => {
    const { id } = await daemon.call("session.create", { workspace: join(root, folder), profile });
    return daemon.call("plan.create", { session: id, ...params });
  };
  for (const [folder, ofSession, params, name, source] of [
    ["shop-2", undefined, {}, "trusted", "global"],
    ["shop", undefined, {}, "manual", "project"],
    ["link/src", undefined, {}, "manual", "project"],
    ["shop/vendor", undefined, {}, "review", "project"],
    ["shop", undefined, { action: "short" }, "manual", "project"],
    ["shop", undefined, { action: "nightly" }, "ci", "action"],
    ["shop", "cautious", { action: "nightly" }, "cautious", "plan"],
    ["shop", "cautious", { action: "nightly", profile: "auto" }, "auto", "plan"],
  ]) {
    const plan = await planIn(folder, ofSession, params);
    expect(plan.profile).toEqual({ name, source });
    const job = await daemon.call("job.submit", { plan: plan.id, tool: "read" });
    expect(job.state).toBe(name === "manual" ? "awaiting_approval" : "succeeded");
  }
  const { id } = await planIn("shop");
  expect((await daemon.cli(["plan", "show", id])).stdout).toContain("manual (source: project)");
});

test.each([
  ["", "supervised"],
  ["review", "review"],
])("with no default in the config and TOOLWARD_PROFILE=%j, plans get %s", async (TOOLWARD_PROFILE, name) => {
  const workspace = scratch();
  const config = { projects: { [workspace]: { profile: "manual" } } };
  const daemon = await startWith([], { config, env: { TOOLWARD_PROFILE } });
  expect((await daemon.agent({ profile: null })).plan.profile).toEqual({ name, source: "global" });
  expect((await daemon.agent({ profile: null, workspace })).plan.profile.name).toBe("manual");
});

test("an unknown name is an error in every tier, and never a default", async () => {
  const workspace = scratch();
  const config = {
    projects: { [workspace]: { profile: "manul" } },
    actions: { nightly: { profile: "manul" } },
  };
  const daemon = await startWith([], { config, env: { TOOLWARD_PROFILE: "manul" } });
  for (const params of [{}, { workspace }, { profile: "manul" }, { allowed_profiles: ["manul"] }]) {
    const { message } = await errorOf(daemon.agent({ profile: null, ...params }));
    expect(message).toContain('"manul". Did you mean "manual"?');
  }
  const { id: session } = await daemon.call("session.create");
  for (const [action, hint] of [
    ["nightly", 'Did you mean "manual"?'],
    ["nighty", 'Did you mean "nightly"?'],
    ["constructor", "no action"],
  ]) {
    expect((await errorOf(daemon.call("plan.create", { session, action }))).message).toContain(hint);
  }
  expect((await daemon.call("plan.list")).plans).toEqual([]);
});

test("an agent names only what its session allows, and its guardrails only tighten", async () => {
  const guardrails = { max_steps: 1, tool_budget: 5, required_confirmations: ["write"] };
  const actions = { nightly: { profile: "ci", guardrails }, wild: { profile: "full-auto" } };
  const daemon = await startWith(["read"], { config: { actions } });
  const agent = await daemon.agent({ profile: null, allowed_profiles: ["ci"] });
  for (const params of [{ profile: "full-auto" }, { action: "wild" }, { action: "wild", profile: "ci" }]) {
    expect(await errorOf(agent.call("plan.create", params))).toMatchObject({ kind: "forbidden" });
  }
  const plain = await daemon.agent({ profile: "manual" });
  expect(await errorOf(plain.call("plan.create", { profile: "ci" }))).toMatchObject({ kind: "forbidden" });
  const loosened = agent.call("automation_profile.add", { profile: { name: "mine" } });
  expect(await errorOf(loosened)).toMatchObject({ kind: "forbidden" });
  expect((await agent.call("plan.create", { profile: "ci" })).profile.name).toBe("ci");

  const plan = await agent.call("plan.create", {
    action: "nightly",
    guardrails: { max_steps: null, tool_budget: 2, required_confirmations: [] },
  });
  expect(plan.guardrails).toMatchObject({ ...guardrails, tool_budget: 2 });
  const call = ["read", {}, { plan: plan.id }];
  expect(await fatesOf(daemon, agent, [call, call])).toEqual(["ran", "step_limit"]);
});

test("a plan keeps its frozen copy when its profiles are replaced or removed, and over a restart", async () => {
  const daemon = await startWith(["read", "paid"]);
  const add = (kind, profile) => daemon.call(`${kind}_profile.add`, { profile });
  await add("safety", { name: "thrifty", max_cost_per_plan: 0 });
  await add("automation", { name: "team", safety: "thrifty", guards: { tool_denylist: ["read"] } });
  const early = await daemon.agent({ profile: "team" });
  await add("safety", { name: "thrifty" });
  await add("automation", { name: "team", safety: "thrifty" });
  const late = await daemon.agent({ profile: "team" });

  await daemon.call("automation_profile.remove", { name: "team" });
  await daemon.call("safety_profile.remove", { name: "thrifty" });
  await daemon.crashAndRestart();
  await Promise.all([early, late].map((agent) => agent.call("status")));
  expect(await fatesOf(daemon, early, ["read", "paid"])).toEqual(["tool_denied", "budget_exceeded"]);
  expect(await fatesOf(daemon, late, ["read", "paid"])).toEqual(["ran", "ran"]);
  expect((await errorOf(early.call("plan.create"))).message).toContain('no automation profile "team"');
});
