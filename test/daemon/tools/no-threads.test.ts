// The daemon goes on serving when the system gives it no further thread.
import { execFileSync } from "node:child_process";
import { chownSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { scratch } from "../../support/system.ts";
import { tool, writeTool } from "../../support/tools.ts";

const NOBODY = 65_534;
const isRoot = process.getuid() === 0;

/** The limit on processes does not bind root, so root's daemon becomes another user as it starts. */
async function startAsOrdinaryUser(folder) {
  const home = join(folder, "home");
  const config = { tools: [join(folder, "tools")] };
  if (!isRoot) return startDaemon({ home, config });
  const becomeNobody = `const { execFileSync } = require("node:child_process");
    if (process.getuid() === 0 && process.argv.includes("serve")) {
      execFileSync("chown", ["-R", "${NOBODY}:${NOBODY}", ${JSON.stringify(folder)}, process.argv.at(-1)]);
      process.setgid(${NOBODY});
      process.setuid(${NOBODY});
    }`;
  const preloads = scratch({ "nobody.cjs": becomeNobody });
  chownSync(preloads, NOBODY, NOBODY);
  return startDaemon({ home, config, env: { NODE_OPTIONS: `--require ${join(preloads, "nobody.cjs")}` } });
}

test.runIf(process.platform === "linux")(
  "schemas, rules and ignore files are checked, and bounded, with no new thread",
  async () => {
    const folder = scratch({
      "work/.gitignore": "*a*b*c\n",
      "work/1a2b3c": "",
      "work/kept": "needle",
      "slow/.gitignore": `${"**/a/".repeat(12)}b\n`,
      [`slow/${"a/".repeat(60)}c`]: "",
    });
    const input = { type: "object", properties: { name: { type: "string", pattern: "^(a+)+$" } } };
    writeTool(join(folder, "tools"), "named", tool({ input }));
    const daemon = await startAsOrdinaryUser(folder);
    // biome-ignore lint/suspicious/noThenProperty: a key of a rule
    const rules = [{ when: "has(input.text) && input.text.matches('^(b+)+$')", then: "deny", tool: "named" }];
    const profile = await daemon.profile({ guards: { ...NO_BREAKER.guards, rules } });
    const agent = await daemon.agent({ profile, workspace: folder });
    // This call starts a host process while that is still possible.
    await agent.submit("tools.search");

    const user = isRoot ? { uid: NOBODY, gid: NOBODY } : {};
    execFileSync("prlimit", ["--pid", `${daemon.pid}`, "--nproc=1:"], user);
    // ripgrep fails to start, which proves that the limit is in force.
    const search = await agent.submit("fs.search", { pattern: "needle", path: "work" });
    expect(search.error.message).toContain("has run out of processes");

    expect((await agent.submit("named", { name: "aaa", text: "c" })).state).toBe("succeeded");
    await expectRefused(daemon, await agent.submit("named", { name: "b" }), "invalid_input");
    await expectRefused(daemon, await agent.submit("named", { text: "bbb" }), "tool_denied");
    for (const slow of [{ name: `${"a".repeat(60)}!` }, { text: `${"b".repeat(60)}!` }])
      expect((await agent.submit("named", slow)).error.message).toContain("timed out");
    const { entries } = (await agent.submit("fs.list", { path: "work" })).output;
    expect(entries.map(({ path }) => path)).toEqual(["work/.gitignore", "work/kept"]);
    expect((await agent.submit("fs.list", { path: "slow", recursive: true })).error.message).toContain(
      "too slow",
    );
    expect((await agent.submit("fs.read", { path: "work/kept" })).output.content).toBe("needle");
  },
);
