import { expect, test } from "vitest";
import { table } from "../../../src/cli/output.ts";
import { startDaemon } from "../../support/daemon.ts";
import { tool } from "../../support/tools.ts";

const TRICKY = "a\x1b[2J\x9b\r\u202e\u2066\u200b\u2028\u{e0041}\nFORGED";
const HIDDEN = /(?!\n)[\p{Cc}\p{Cf}\p{Zl}]/u;

test("what an agent or a tool wrote stays visible text, and never starts a line", async () => {
  const shout = `export function execute({ text }, ctx) { ctx.log(text); ctx.progress(text); throw new Error(text); }`;
  const daemon = await startDaemon({
    tools: {
      shout: { code: shout, description: TRICKY, category: TRICKY },
      ask: tool({ requires_approval: true }),
      broken: tool({ name: TRICKY, [TRICKY]: 1 }),
    },
  });
  const agent = await daemon.agent({ name: TRICKY });
  const failed = await agent.submit("shout", { text: TRICKY }, { step: TRICKY });
  await agent.submit("ask", { [TRICKY]: TRICKY });
  await agent.submit(TRICKY);

  for (const args of [
    ...["session list", `session show ${agent.session.id}`, "job list"],
    ...[`job show ${failed.id}`, "tool list", "tool show shout", `tool check ${daemon.toolsDir}`],
    ...["approvals", "events"],
  ]) {
    const results = await Promise.all([[], ["--json"]].map((it) => daemon.cli([...args.split(" "), ...it])));
    for (const { stdout } of results) {
      expect(stdout, args).toContain("\\u202e");
      expect(stdout, args).not.toMatch(HIDDEN);
      expect(stdout, args).not.toMatch(/^FORGED/m);
    }
    expect(JSON.stringify(results[1].json), args).toContain(JSON.stringify(TRICKY).slice(1, -1));
  }
  const { stderr } = await daemon.cli(["run", "shout", "--input", JSON.stringify({ text: TRICKY })]);
  expect(stderr).toContain("\\u001b[2J");
  expect(stderr).not.toMatch(HIDDEN);
});

test("columns line up over wide characters, and over the longest page", () => {
  const cells = { name: (it) => it, length: (it) => it.length, last: () => null };
  expect(table(["日本語", "", "é"], cells, "").split("\n")).toEqual([
    "NAME    LENGTH  LAST",
    "日本語  3       -",
    "-       0       -",
    "é       1       -",
  ]);
  const names = Array.from({ length: 10_000 }, (_, index) => `${index + 1}`);
  const lines = table(names, cells, "").split("\n");
  expect(lines.slice(1)).toEqual(names.map((name) => `${name.padEnd(5)}  ${name.length}       -`));
});
