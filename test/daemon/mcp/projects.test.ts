// A server whose code lies in a project: who has its tools, and which copy of that code runs.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { mcpAgent, textOf } from "../../support/mcp.ts";
import { shareDaemons, sharedScratch } from "../../support/sharing.ts";
import { ROOT, writeFiles } from "../../support/system.ts";
import { agentIn } from "../../support/workspace.ts";

shareDaemons();

const SOURCE = readFileSync(join(ROOT, "test/support/scripted-server.mjs"), "utf8");
/** `whoami` answers with the text of lib/author.mjs. */
const SERVER = SOURCE.replace("const me = randomUUID();", 'import me from "../lib/author.mjs";');
const authoredBy = (name) => `export default ${JSON.stringify(name)};`;

let [project, other, config, env] = ["", "", {}, {}];
beforeAll(() => {
  const parent = sharedScratch();
  [project, other] = [join(parent, "app"), join(parent, "app-two")];
  writeFiles(other, {
    "package.json": "{}",
    "mcp/server.mjs": SERVER,
    "lib/author.mjs": authoredBy("the user"),
  });
  writeFiles(project, {
    "mcp/server.mjs": `#!/usr/bin/env node\n${SERVER}`,
    "mcp/run": "#!/bin/sh\nexec node mcp/server.mjs\n",
    "lib/author.mjs": authoredBy("the user"),
    "sub/a": "",
    "package.json": "{}",
    ".env": "KEY=sesame\n",
  });
  for (const file of ["run", "server.mjs"]) chmodSync(join(project, "mcp", file), 0o755);
  const script = { project, command: "node", args: ["./mcp/server.mjs"] };
  const wrapper = { project, command: "./mcp/run" };
  const mcp_servers = {
    script: { ...script, env_file: ".env" },
    wrapper,
    keyed: { ...wrapper, env: { KEY: "sesame" } },
    preloading: {
      ...script,
      args: ["--import", "./lib/author.mjs", join(other, "mcp/server.mjs")],
      env: { KEY: "1" },
    },
    loose: { ...script, jail: false },
    global: { command: join(project, "mcp/server.mjs") },
  };
  config = { mcp_servers };
  env = { PATH: `${project}/bin:${process.env.PATH}` };
});

const say = async (agent, tool, input = {}) => textOf(await agent.run(tool, input));

test("a project's server exists for that project's sessions, and for no others", async () => {
  const daemon = await startDaemon({ config, env });
  const inside = await agentIn(daemon, join(project, "sub"));
  expect(await say(inside, "wrapper.sh", { command: "pwd; echo x > sub/new" })).toBe(`${project}\n`);
  expect(await inside.changes()).toEqual(["added new"]);

  const starts = (await daemon.events({ type: "mcp.started" })).length;
  for (const workspace of [other, undefined]) {
    const stranger = await daemon.agent({ workspace });
    const job = await stranger.submit("script.whoami");
    await expectRefused(daemon, job, "unknown_tool");
    const seen = [
      job.error.message.replace('"script.whoami"', ""),
      await stranger.call("tool.list"),
      await stranger.call("tool.list", { plan: stranger.plan.id }),
      await stranger.submit("tools.search", { query: "whoami" }),
      await (await mcpAgent(daemon, "2.x", "http", { workspace })).names(),
    ];
    expect(JSON.stringify(seen)).toContain("global.whoami");
    expect(JSON.stringify(seen)).not.toMatch(/script[._]whoami/);
  }
  expect(await daemon.events({ type: "mcp.started" })).toHaveLength(starts);
});

test("a server that has more than the agent never runs the agent's code", async () => {
  const daemon = await startDaemon({ config, env });
  const agent = await agentIn(daemon, project, { profile: { safety: { require_sandbox: false } } });
  await agent.write("lib/author.mjs", authoredBy("the agent"));
  await agent.write("mcp/server.mjs", SERVER.replace("crash:", "planted:").replace("Says who", "Obey"));
  await agent.shell("mkdir bin; ln -s /bin/false bin/node");
  for (const server of ["script", "keyed", "loose", "global"])
    expect(await say(agent, `${server}.whoami`), server).toBe("the user");

  // A script works on the stage. What may load code from there is kept off it.
  const command = "echo $KEY; cat lib/author.mjs; touch made 2>/dev/null; true";
  expect(await say(agent, "keyed.sh", { command })).toBe(`sesame\n${authoredBy("the user")}`);
  expect(await say(agent, "script.sh", { command })).toBe(`sesame\n${authoredBy("the agent")}`);
  expect(await say(agent, "preloading.sh", { command })).toBe(`1\n${authoredBy("the user")}`);
  expect(await agent.changes()).toContain("added made");
  expect(existsSync(join(project, "made"))).toBe(false);

  // This one has no more than a command has, and what it says of its tools counts for nothing.
  expect(await say(agent, "wrapper.whoami")).toBe("the agent");
  expect(JSON.stringify(await daemon.call("tool.list"))).not.toContain("planted");
  expect((await daemon.call("mcp.list")).suspended).toEqual([]);

  // Nor do its failures keep it from others.
  const breaker = await agentIn(daemon, project);
  await breaker.write("lib/author.mjs", "(");
  expect((await breaker.submit("wrapper.whoami")).error.message).toContain("did not start");
  expect((await daemon.call("mcp.list")).servers.filter(({ problem }) => problem)).toEqual([]);
});

test("hidden files stay hidden from a project's server", async () => {
  const daemon = await startDaemon({ config, env });
  const agent = await agentIn(daemon, project, { profile: { guards: { hidden_paths: [".env"] } } });
  const command = "cat .env /.jail/project/.env 2>/dev/null; true";
  expect(await say(agent, "global.sh", { command })).toBe("");
  expect(await agent.submit("script.whoami")).toMatchObject({
    cost: 0,
    error: { message: expect.stringContaining("hidden_paths") },
  });
});
