import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { errorOf, fatesOf, startWith } from "../../support/policy.ts";
import { runCli, scratch, writeFiles } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

const add = (daemon, kind, text) =>
  daemon.cli([`${kind}-profile`, "add", "p.yaml", "--json"], { cwd: scratch({ "p.yaml": text }) });
const fromWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;

test("profiles are added, listed, shown and removed, and inherit field by field", async () => {
  const daemon = await startDaemon({ config: { actions: { nightly: { profile: "team/nightly" } } } });
  const cli = (line) => daemon.cli(line.split(" "));
  await add(daemon, "safety", '{\n\t"name": "thrifty",\n\t"max_total_cost": 5\n}');
  await add(daemon, "automation", "name: base\nextends: ci\nsafety: thrifty\nguards: { tool_denylist: [a] }");
  await add(daemon, "automation", "name: team/nightly\nextends: base\nthresholds: { apply: 1 }\nguards:\n");
  expect((await cli("automation-profile show team/nightly --json")).json).toMatchObject({
    unattended: true,
    thresholds: { apply: 1, rollback: 0 },
    safety: { max_total_cost: 5, require_sandbox: true },
    guards: { tool_denylist: ["a"] },
  });
  expect((await cli("automation-profile list")).stdout).toMatch(/team\/nightly +base/);
  expect((await cli("safety-profile list")).stdout).toMatch(/thrifty .*\$5\.00/);
  expect((await cli("safety-profile show thrifty")).stdout).toMatch(/max_total_cost:? +5/);

  for (const [line, cause] of [
    ["safety-profile remove thrifty", 'named by the profile "base"'],
    ["automation-profile remove base", 'named by the profile "team/nightly"'],
    ["automation-profile remove team/nightly", "named by the config's action nightly"],
    ["automation-profile remove ci", "built in"],
    ["automation-profile remove bse", 'Did you mean "base"?'],
  ]) {
    expect(await cli(line)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
  expect((await add(daemon, "automation", "name: spare")).json.extends).toBe("supervised");
  expect(await cli("automation-profile remove spare")).toMatchObject({ code: 0 });
  expect(await errorOf(daemon.call("automation_profile.show", { name: "spare" }))).toMatchObject({
    kind: "not_found",
  });
});

test("what show prints as JSON can be added again, and an edit to it is never dropped", async () => {
  const daemon = await startDaemon();
  const show = async (kind, name) => (await daemon.cli([`${kind}-profile`, "show", name, "--json"])).json;
  const addJson = (kind, value) => add(daemon, kind, JSON.stringify(value, null, 2));
  await add(daemon, "safety", "name: thrifty\nmax_total_cost: 5");
  await add(
    daemon,
    "automation",
    "name: p\nextends: ci\nsafety: thrifty\nguards: { rules: [{ then: ask }] }",
  );
  const [thrifty, own, builtIn] = await Promise.all([
    show("safety", "thrifty"),
    show("automation", "p"),
    show("automation", "full-auto"),
  ]);
  expect((await addJson("safety", thrifty)).json).toEqual(thrifty);
  expect((await addJson("automation", own)).json).toEqual(own);
  const copy = { ...builtIn, name: "copy" };
  expect((await addJson("automation", copy)).json).toEqual({
    ...copy,
    built_in: false,
    extends: "supervised",
  });

  const edited = { ...own, safety: { ...own.safety, max_total_cost: 1 } };
  expect(await addJson("automation", edited)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^p.yaml:\d+: safety: is not that of the safety profile "thrifty"/),
  });
  expect((await addJson("automation", { ...edited, safety_profile: null })).json.safety.max_total_cost).toBe(
    1,
  );
});

const BAD_FILES = [
  ["automation", "name: p\nguards:\n  tool_denylst: [a]", /^p.yaml:3: .*did you mean "tool_denylist"/],
  ["automation", "name: p\ntool_denylist: [a]", /^p.yaml:2: .*belongs at guards.tool_denylist/],
  ["automation", "name: p\nsafety:\n  require_sandbx: true", /^p.yaml:3: .*did you mean "require_sandbox"/],
  ["automation", "name: p\nguards:\n  max_total_cost: -1", /^p.yaml:3: guards.max_total_cost: .*-1/],
  ["automation", "name: p\nguards:\n  max_total_cost: .inf", /^p.yaml:3: .*not a finite/],
  ["automation", "name: p\nguards:\n  tool_denylist:\n    - *.delete", /^p.yaml:4: .*needs quotes/],
  [
    "automation",
    "name: p\nguards:\n  rules:\n    - then: ask\n      when: a >",
    /^p.yaml:5: .*not valid CEL/,
  ],
  [
    "automation",
    "name: p\nguards:\n  rules:\n    - when: ! has(input.id)\n      then: deny",
    /^p.yaml:4: .*needs quotes/,
  ],
  ["automation", "name: p\nthresholds:\n  apply: 2", /^p.yaml:3: thresholds.apply: .*2/],
  ["automation", "name: p\nguards: {}\nguards: {}", /^p.yaml:3: .*twice/],
  ["automation", "name: p\nextends: p", /^p.yaml:2: extends: .*cycle: p → p/],
  ["automation", "name: base\nextends: heir", /^p.yaml:2: extends: .*cycle: base → heir → base/],
  ["automation", "name: p\nextends: CAUTIOS", /^p.yaml:2: .*Did you mean "cautious"/],
  ["automation", "name: p\nsafety: nothing", /^p.yaml:2: .*no safety profile "nothing"/],
  ["automation", "name: base\nsafety: { max_total_cost: 1 }", /^p.yaml:1: would break "heir"/],
  ["automation", "\nname: ci", /^p.yaml:2: .*built in/],
  ["automation", "", /^p.yaml:1: name: is required/],
  ["safety", "name: p\nmax_total_cost: .nan", /^p.yaml:2: .*not a finite/],
  ["safety", '{"name": "p",\n"max_total_cost": 1e999}', /^p.yaml:2: .*not a finite/],
  ["safety", "name: p\nmax_total_cost: 5,00", /^p.yaml:2: .*"5,00"/],
  ["safety", "name: p\nmax_total_cost: 1\nmax_cost_per_plan: 2", /^p.yaml:3: .*2 is above max_total_cost, 1/],
  ["safety", "name: p\nmax_retries_per_step: 101", /^p.yaml:2: .*100, got 101/],
  ["safety", fromWindows("name: p\n\nmax_retries_per_step: -1"), /^p.yaml:3: .*0, got -1/],
];

test("a bad file is refused with its line and cause, and nothing is stored", {
  timeout: 180_000,
}, async () => {
  const daemon = await startDaemon();
  await daemon.profile({ name: "base" });
  await daemon.profile({ name: "heir", extends: "base", safety: { max_cost_per_plan: 2 } });
  const stored = () =>
    Promise.all([
      daemon.call("automation_profile.list"),
      daemon.call("safety_profile.list"),
      daemon.events(),
    ]);
  const before = await stored();
  for (const [kind, text, message] of BAD_FILES) {
    expect
      .soft(await add(daemon, kind, text), text)
      .toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  }
  expect(await stored()).toEqual(before);
});

test.each([
  ["# Lines end in CR.\rmax_daily_cost: -1\r", /config.yaml:2: max_daily_cost: .*-1/],
  ["max_daily_cots: 5", /config.yaml:1: .*did you mean "max_daily_cost"/],
  ["actions:\n  a:\n    guardrails: { tool_budget: -1 }", /config.yaml:3: .*tool_budget: .*-1/],
  ["projects:\n  shop: { profile: ci }", /config.yaml:2: .*absolute path/],
  [
    "projects:\n  /shop: { profile: manual }\n  /shop/: { profile: ci }",
    /config.yaml:3: .*same folder as \/shop/,
  ],
])("the daemon does not start on the config %j", async (text, message) => {
  const env = { ...process.env, TOOLWARD_HOME: scratch({ "config.yaml": text }) };
  const served = await runCli(["serve", "--port", "0"], { env, timeout: 20_000 });
  expect(served).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test("profile, tool and config files with CRLF and a byte-order mark read as clean ones do", async () => {
  const tools = scratch();
  const manifest = "name: dear\neffect: read\ncost: 3\ndescription: |\n  Two\n  lines\n";
  writeFiles(join(tools, "dear"), {
    "tool.yaml": fromWindows(manifest),
    "index.ts": fromWindows(tool().code),
  });
  const config = fromWindows(`default_profile: team\nmax_daily_cost: 5\ntools:\n  - ${tools}\n`);
  const daemon = await startWith(["read"], { config });

  const yaml =
    "name: team\nguards:\n  rules:\n    - then: deny\n      when: |\n        tool ==\n        'read'\n";
  const { json: clean } = await add(daemon, "automation", yaml);
  const json = JSON.stringify({ name: "team", guards: clean.guards }, null, 2);
  for (const saved of [fromWindows(json), Buffer.from(fromWindows(yaml), "utf16le"), fromWindows(yaml)]) {
    expect((await add(daemon, "automation", saved)).json).toEqual(clean);
  }
  const agent = await daemon.agent({ profile: null });
  expect(await fatesOf(daemon, agent, ["read", "dear", "dear"])).toEqual([
    "tool_denied",
    "ran",
    "budget_exceeded",
  ]);
  const listed = (await daemon.call("tool.list")).tools;
  expect(listed.find(({ name }) => name === "dear").description).toBe("Two\nlines\n");
});
