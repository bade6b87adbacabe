// A plan reads as a story, and a rollback from it takes back just what was shown.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { outcomeOf, titleOf } from "../../../src/text/story.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { pruneAll } from "../../support/history.ts";
import { NO_BREAKER, times } from "../../support/jobs.ts";
import { startAfterModelUse } from "../../support/model-night.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn, GIT, sh, startInWorkspace } from "../../support/workspace.ts";
import { wrapStandIn } from "../agents/stand-in.ts";

shareDaemons();

const tools = { note: tool({ cost: 0.01 }), send: tool({ effect: "external", requires_approval: true }) };

const lineOf = (row) =>
  [
    titleOf(row),
    outcomeOf(row)?.text,
    row.files?.listed.map(({ change, path }) => `${change} ${path}`).join(", "),
    row.taken_back && "taken back",
  ]
    .filter(Boolean)
    .join(" | ");

function reader(daemon, id) {
  const page = (query = {}) => daemon.call("plan.story", { id, ...query });
  return {
    page,
    lines: async (query = {}) => (await page(query)).rows.map(lineOf),
    row: async (text) => (await page()).rows.findLast((row) => lineOf(row).includes(text)),
    async preview(checkpoint) {
      const preview = await daemon.call("plan.preview_rollback", { id, checkpoint });
      const [taken, brought] = [preview.taken_back, preview.brought_back].map(({ listed }) =>
        listed.map(titleOf),
      );
      return { ...preview, taken, brought };
    },
  };
}

test("five commands, the third exiting with 2: a rollback is marked, loses nothing, and can be undone", async () => {
  const { daemon, agent } = await startInWorkspace({ old: "old\n" }, { tools });
  const { id } = agent;
  const story = reader(daemon, id);
  for (const command of ["echo 1 > a", "echo 2 >> a", "exit 2", "rm old", "echo 5 > e"])
    await agent.run("shell.exec", { command });
  const five = [
    "The plan was opened",
    "shell.exec echo 1 > a | exit 0 | added a",
    "shell.exec echo 2 >> a | exit 0 | modified a",
    "shell.exec exit 2 | exit 2",
    "shell.exec rm old | exit 0 | deleted old",
    "shell.exec echo 5 > e | exit 0 | added e",
  ];
  expect(await story.lines()).toEqual(five);
  expect(await story.lines({ show: "problems" })).toEqual([five[3]]);
  expect(await story.lines({ show: "changes", text: "OLD" })).toEqual([five[4]]);
  expect((await story.row("echo 5")).checkpoint).toBeUndefined();

  const { checkpoint } = await story.row("exit 2");
  const stale = await story.preview(checkpoint);
  await agent.write("late", "unseen\n");
  await expect(daemon.call("plan.rollback", { id, checkpoint, as_of: stale.as_of })).rejects.toThrow(
    "nothing was rolled back",
  );
  expect(await agent.changes()).toEqual(["added a", "added e", "added late", "deleted old"]);

  const { as_of, taken, files } = await story.preview(checkpoint);
  expect(taken).toEqual(["shell.exec rm old", "shell.exec echo 5 > e", "fs.write late"]);
  expect(files.listed.map(({ change, path }) => `${change} ${path}`)).toEqual([
    "deleted e",
    "deleted late",
    "added old",
  ]);
  await daemon.call("plan.rollback", { id, checkpoint, as_of });
  expect(await agent.changes()).toEqual(["added a"]);
  expect((await story.lines()).slice(3)).toEqual([
    five[3],
    `${five[4]} | taken back`,
    `${five[5]} | taken back`,
    "fs.write late | done | added late | taken back",
    "A rollback took back 3 steps | deleted e, deleted late, added old",
  ]);
  const rollback = await story.row("A rollback");
  expect((await daemon.call("plan.diff", { id, revision: rollback.revision })).patch).toContain("-unseen");

  await agent.write("other", "another way\n");
  expect(await story.preview(rollback.undo_checkpoint)).toMatchObject({
    taken: ["fs.write other"],
    brought: taken,
  });
  const asText = await daemon.cli(["plan", "rollback", id, rollback.undo_checkpoint, "--dry-run"]);
  expect(asText.stdout).toContain(
    "It would take back 1 step:\n  fs.write other\nIt would bring back 3 steps:",
  );
  await daemon.cli(["plan", "rollback", id, rollback.undo_checkpoint]);
  expect(await agent.changes()).toEqual(["added a", "added e", "added late", "deleted old"]);
  const marked = (await story.page()).rows.filter((row) => row.taken_back).map(titleOf);
  expect(marked).toEqual(["A rollback took back 3 steps", "fs.write other"]);
  for (const unknown of ["rev_99", "rev_01", "rev_-1"])
    await expect(story.preview(unknown)).rejects.toThrow(`The plan has no checkpoint "${unknown}".`);

  await agent.apply();
  const ended = await story.page();
  expect(ended.rows.slice(0, 6).map(lineOf)).toEqual(five);
  expect(ended.rows.filter((row) => row.checkpoint ?? row.undo_checkpoint)).toEqual([]);
  expect((await daemon.cli(["plan", "story", id])).stdout).toMatch(
    /shell\.exec exit 2 +exit 2 .*\n.*rm old +exit 0 .* −old\n/,
  );
});

test("background writes, merges, applies, nested calls, refusals and what waits are in the story", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "1\n2\n3\n4\n5\n" }, { tools });
  const { id } = agent;
  const story = reader(daemon, id);
  await agent.run("fs.edit", { path: "a", old: "1", new: "one" });
  writeFileSync(join(workspace, "a"), "1\n2\n3\n4\nfive\n");
  await daemon.call("plan.merge", { id });
  expect((await story.lines()).slice(1, 3)).toEqual([
    "fs.edit a | done | modified a",
    "The user's changes to 1 file were merged into the plan | modified a",
  ]);

  const next = await agentIn(daemon, workspace);
  const later = reader(daemon, next.id);
  await next.write("kept", "kept\n");
  const process = await start(next, "sleep 0.3; echo x > log; echo written; sleep 600");
  await outputUntil(next, process, "written");
  expect((await later.lines({ show: "changes" })).at(-1)).toMatch(/\| added log$/);
  await daemon.call("plan.apply", { id: next.id, paths: ["kept"] });
  expect(await later.row("A process ended")).toMatchObject({ reason: "the plan was to be applied", process });
  expect(await later.row("A part of the plan was applied")).toMatchObject({ context: { files: 1 } });
  expect(await later.preview("rev_0")).toMatchObject({ crosses_apply: true, files: { count: 2 } });

  const [seen] = (await daemon.call("plan.summaries", { id: next.id })).plans;
  expect(seen).toMatchObject({ is_partly_applied: true, recent_files: [] });
  await next.write("log", "unseen\n");
  const discarding = daemon.call("plan.discard", {
    id: next.id,
    seen: { as_of: seen.as_of, changed_files: seen.changed_files },
  });
  await expect(discarding).rejects.toThrow("nothing was discarded");

  const outer = await next.submit("code.run", {
    code: 'await tools.call("note", { topic: "tea", cups: 2 });',
  });
  await next.submit("missing", { path: "x" });
  await next.submit("send", { to: "ada" });
  const { rows, open_jobs } = await later.page();
  expect(rows.slice(-3)).toMatchObject([
    { tool: "note", subject: "topic: tea, cups: 2", parent: outer.id, cost: 0.01 },
    { id: outer.id },
    { tool: "missing", state: "denied", reason: expect.stringContaining("missing") },
  ]);
  expect(open_jobs.listed.map(lineOf)).toEqual(["send to: ada | waits for you"]);
  expect((await daemon.call("plan.summaries", { waiting: true, project: workspace })).plans).toMatchObject([
    {
      id: next.id,
      waiting: { call: 1, apply: 0 },
      last_job: { tool: "missing" },
      recent_files: ["log"],
    },
  ]);
});

test("a plan that a cap has stopped waits for the operator, and a job that failed can be rolled back to", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await agentIn(daemon, scratch(), { max_cost: 0.015 });
  const waiting = async () =>
    (await daemon.call("plan.summaries", { waiting: true, session: agent.session.id })).plans;
  await agent.submit("note", { fail: 1 });
  await agent.write("a", "1");
  expect(await reader(daemon, agent.id).row("failed")).toMatchObject({ checkpoint: "rev_0", cost: 0.01 });
  expect(await waiting()).toEqual([]);
  await agent.submit("note");
  expect(await waiting()).toMatchObject([{ id: agent.id, blocked: { by: "cap" } }]);
});

test("a row names a large call and many files in brief, and so does a preview", async () => {
  const { daemon, agent } = await startInWorkspace({}, { tools });
  const story = reader(daemon, agent.id);
  const command = `mkdir d; cd d; touch $(seq 100) ../top; seq 20000; exit 3 # ${"x".repeat(50_000)}`;
  await agent.run("shell.exec", { command });
  await agent.run("fs.write", { content: "y".repeat(1 << 20), path: "top" });
  const page = await story.page();
  expect(JSON.stringify(page).length).toBeLessThan(3000);
  const [, many, large] = page.rows;
  expect(many).toMatchObject({ subject: `${command.slice(0, 299)}…`, exit_code: 3, files: { count: 101 } });
  expect(many.files.listed.map(({ path }) => path).slice(0, 2)).toEqual(["top", "d/1"]);
  expect([many.files.listed.length, large.subject]).toEqual([8, "top"]);
  const { files: previewed } = await story.preview("rev_0");
  await agent.run("shell.exec", { command: `ls${" ".repeat(17_000)}; echo x > hidden` });
  expect((await story.row("added hidden")).subject).toMatch(/^ls +…$/);
  expect([previewed.count, previewed.listed.length]).toEqual([101, 100]);
});

test("an ignored folder is one entry after the real files, and a preview names the branch of a commit", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ ".gitignore": "deps\n" }, { tools });
  const story = reader(daemon, agent.id);
  sh(workspace, `${GIT} init -q; git add .; ${GIT} commit -qm first`);
  await agent.shell("mkdir -p deps src/a/b; touch src/a/b/real $(seq -f deps/%g 8)");
  const entries = (change) => [
    { path: "src/a/b/real", change },
    { path: "deps/", change, files: 8 },
  ];
  const install = await story.row("mkdir");
  expect(install.files).toEqual({ count: 9, listed: entries("added") });
  expect((await daemon.call("plan.summaries", { id: agent.id })).plans[0].recent_files).toEqual([
    "src/a/b/real",
  ]);
  expect(await story.preview("rev_0")).toMatchObject({ files: { listed: entries("deleted") }, branches: [] });

  await agent.shell(`git add .; ${GIT} commit -qm second`);
  const { stdout } = await daemon.cli([
    "plan",
    "rollback",
    agent.id,
    (await story.row("mkdir")).checkpoint,
    "--dry-run",
  ]);
  expect(stdout).toContain(
    "It would change no file.\nCommits become as they were then too, on the branch main.",
  );
});

test("paging skips nothing either way, and a search that stops early says so", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent({ profile: await daemon.profile(NO_BREAKER) });
  const story = reader(daemon, agent.plan.id);
  await agent.submit("note", { path: "the needle" });
  for (let lot = 0; lot < 10; lot++)
    await times(1000, (n) => agent.submit("missing", { path: `${lot} ${n}` }));

  const search = await story.page({ text: "needle" });
  expect(search).toMatchObject({ rows: [], earlier: expect.any(Number) });
  expect(await story.lines({ text: "needle", before: search.earlier })).toEqual(["note the needle | done"]);

  const [backwards, forwards] = [[], []];
  for (let page = { earlier: Number.MAX_SAFE_INTEGER }; page.earlier !== undefined; ) {
    page = await story.page({ before: page.earlier, limit: 3334 });
    backwards.unshift(...page.rows.map((row) => row.id));
  }
  for (let page = { later: 0 }; page.later !== undefined; ) {
    page = await story.page({ after: page.later, limit: 3000 });
    forwards.push(...page.rows.map((row) => row.id));
  }
  expect([new Set(forwards).size, forwards.join() === backwards.join()]).toEqual([10_002, true]);
});

test("requests to models have no rows of their own unless they are asked for, and their costs add up", async () => {
  const { daemon, plan } = await startAfterModelUse();
  const story = reader(daemon, plan.id);
  const sumOf = (rows) => rows.reduce((sum, row) => sum + row.cost + (row.models?.cost ?? 0), 0);
  const [folded, all] = [(await story.page()).rows, (await story.page({ show: "all" })).rows];
  expect(all.filter(({ subject }) => subject === "plain")).toHaveLength(2);
  expect(folded.filter(({ subject }) => subject === "plain")).toEqual([]);
  expect(folded.find(({ models }) => models).models.requests).toBeGreaterThanOrEqual(2);
  for (const rows of [folded, all]) expect(sumOf(rows)).toBeCloseTo(plan.spent, 6);

  await pruneAll(daemon);
  expect(await story.page()).toMatchObject({ rows: [], is_pruned: true });
});

test("a wrapped client's tools have their commands and their own changes", async () => {
  const daemon = await startDaemon({ tools });
  const workspace = scratch();
  const client = await wrapStandIn(daemon, workspace, ["--", "codex"]);
  const story = reader(daemon, client.plan);
  const run = async (command) => [await client.use("Bash", { command }), await client.shell(command)];
  await run("echo 1 > a; touch gone");
  await story.page();
  await client.shell("rm gone; echo 1 > b");
  await run("ls");
  await client.use("Write", { file_path: `${workspace}/a`, content: "2\n" });
  await client.shell("echo 2 > a");
  expect((await story.lines()).slice(2)).toEqual([
    "agent.Bash echo 1 > a; touch gone | allowed | added a, added b",
    "agent.Bash ls | allowed",
    "agent.Write a | allowed | modified a",
  ]);

  const { checkpoint } = await story.row("ls");
  const { as_of, taken, processes } = await story.preview(checkpoint);
  expect([taken, processes]).toEqual([["agent.Write a"], ["codex"]]);
  await daemon.call("plan.rollback", { id: client.plan, checkpoint, as_of });
  await until(async () => !(await daemon.call("wrap.list")).runs[0].running);
  expect((await daemon.call("plan.diff", { id: client.plan, path: "a" })).patch).toContain("+1");
});
