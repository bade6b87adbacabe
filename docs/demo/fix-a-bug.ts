import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ExecResult } from "toolward/tool";
import { type Demo, heading, say } from "./demo.ts";

const FILES = {
  "README.md": "# Prices\n",
  "total.mjs": "export const total = (prices) => prices.reduce((sum, price) => sum - price, 0);\n",
  "total.test.mjs": `import assert from "node:assert";
import { total } from "./total.mjs";

assert.equal(total([1, 2, 3]), 6);
`,
};

function makeRepository(folder: string): void {
  mkdirSync(folder);
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(folder, name), content);
  const settings = ["user.name=demo", "user.email=demo@example.com", "commit.gpgsign=false"].flatMap((it) => [
    "-c",
    it,
  ]);
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Add up prices"]]) {
    execFileSync("git", [...settings, ...args], { cwd: folder, stdio: "ignore" });
  }
}

/** Covers every file name and byte in the folder, `.git` included. */
function fingerprint(folder: string): string {
  const hash = createHash("sha256");
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    hash.update(path).update(entry.isFile() ? readFileSync(path) : "");
  }
  return hash.digest("hex").slice(0, 16);
}

export async function fixABug(demo: Demo): Promise<void> {
  heading("Another agent fixes a failing test in a git repository");
  const workspace = join(demo.scratch, "prices");
  makeRepository(workspace);
  const original = fingerprint(workspace);
  const agent = await demo.agent({ name: "fixer", profile: "auto", workspace });
  const { client, plan: id } = agent;
  async function expectTest(to: "pass" | "fail"): Promise<void> {
    const { output } = await agent.call<ExecResult>("shell.exec", { command: "node total.test.mjs" });
    if ((output.exit_code === 0) !== (to === "pass")) throw new Error(`the test should ${to}`);
  }
  await expectTest("fail");
  await agent.call("fs.edit", { path: "total.mjs", old: "sum - price", new: "sum + price" });

  heading("It deletes too much by a shell command, and rolls that back");
  const mistake = await agent.call("shell.exec", { command: "rm -v README.md *.test.mjs" });
  await agent.call("git.status", {});
  const { checkpoints } = await client.call("plan.checkpoints", { id });
  const checkpoint = checkpoints.find(({ job }) => job === mistake.id)?.id ?? "";
  say(`→ plan.rollback ${checkpoint}`);
  await client.call("plan.rollback", { id, checkpoint });
  await expectTest("pass");

  heading("It asks to apply. Until a person agrees, the repository is untouched");
  say("→ plan.apply");
  const { approval = "" } = await client.call("plan.apply", { id });
  await demo.cli("approvals");
  say(`the repository's fingerprint: ${original} at the start, ${fingerprint(workspace)} now`);
  if (fingerprint(workspace) !== original) throw new Error("the repository changed before the approval");
  await demo.cli("approve", approval);
  execFileSync(process.execPath, ["total.test.mjs"], { cwd: workspace });
  say(`the test passes in the repository itself; its fingerprint is ${fingerprint(workspace)}`);
}
