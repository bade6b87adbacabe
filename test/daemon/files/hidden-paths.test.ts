// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own way to name the workspace
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { referenceServer, scriptedServer, textOf } from "../../support/mcp.ts";
import { errorOf } from "../../support/policy.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch, writeFiles } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn, describeTree, GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const FILES = {
  ".env": "SECRET=1\n",
  ".env.example": "open\n",
  "app.js": "open\n",
  "config/app.json": "open\n",
  "config/keys.json": "SECRET=2\n",
  "deep/er/tls.pem": "SECRET=3\n",
  "vault/token": "SECRET=4\n",
};
const guards = { hidden_paths: [".env*", "!.env.example", "/config/keys.json", "**/*.{pem,key}", "vault/"] };
const HIDDEN = [".env", "config/keys.json", "deep/er/tls.pem", "vault/token"];
const FIND = "find . -type f | LC_ALL=C sort";
const FOUND = "./.env.example\n./app.js\n./config/app.json\n";
const IS_HIDDEN = "is hidden by the profile (guards.hidden_paths)";
const LAX = { guards, safety: { require_sandbox: false, require_checkpoints: false } };

const start = (options = {}) => startInWorkspace(FILES, { profile: { guards }, ...options });
const failureOf = async (agent, name, input) => (await agent.submit(name, input)).error?.message;
const textAt = (workspace, path) => readFileSync(join(workspace, path), "utf8");
const pathsFound = async (agent, pattern) =>
  (await agent.run("fs.search", { pattern, include_ignored: true })).matches.map(({ path }) => path);

test("file tools neither show nor change a hidden file", async () => {
  const code = "export const execute = ({ path }, ctx) => ctx.fs.stat(path);";
  const { agent, daemon, workspace } = await start({
    tools: { stat: { code, grants: { workspace: "read" } } },
  });
  symlinkSync(".env", join(workspace, "link"));
  symlinkSync("config", join(workspace, "settings"));
  const missing = ".env.missing";
  for (const path of [...HIDDEN, missing, "link", "settings/keys.json", join(workspace, "deep/../.env")]) {
    for (const name of ["fs.read", "stat"])
      expect(await failureOf(agent, name, { path })).toContain(IS_HIDDEN);
    // So that the failures do not open the breaker.
    await agent.read("app.js");
  }
  for (const [name, input] of [
    ["fs.list", { path: "vault" }],
    ["fs.search", { path: ".env", pattern: "S" }],
    ["fs.write", { path: ".env", content: "x" }],
    ["fs.write", { path: "link", content: "x" }],
    ["fs.delete", { path: ".env" }],
    ["fs.move", { from: ".env", to: "shown" }],
    ["fs.move", { from: "app.js", to: ".env", overwrite: true }],
  ])
    expect(await failureOf(agent, name, input), name).toContain(IS_HIDDEN);
  const { entries } = await agent.run("fs.list", { recursive: true, include_ignored: true });
  expect(entries.map(({ path }) => path).join(" ")).toBe(
    ".env.example app.js config config/app.json deep deep/er link settings",
  );
  expect(await agent.changes()).toEqual([]);

  // A search reads the workspace itself until the plan has changes, and the jail's files after that.
  expect(await pathsFound(agent, "SECRET|open")).toEqual([".env.example", "app.js", "config/app.json"]);
  await agent.write("app.js", "changed\n");
  expect(await pathsFound(agent, "SECRET|open")).toEqual([".env.example", "config/app.json"]);

  expect(await (await agentIn(daemon, workspace)).read(".env")).toBe(FILES[".env"]);
});

test("a command finds no hidden file to read, link, copy or move", async () => {
  const { agent, daemon, workspace } = await start({ fresh: true });
  expect(await agent.shell(FIND)).toBe(FOUND);
  const made = await agent.shell(
    `exec 2>/dev/null; cat .env ${workspace}/.env; ln .env hard; cp .env copy; mv .env moved; ln -s .env soft
     cat soft; cp -a config twin; mv config renamed; tar c . | grep -a SECRET; ${FIND}`,
  );
  expect(made).toBe("./.env.example\n./app.js\n./renamed/app.json\n./twin/app.json\n");
  expect(await failureOf(agent, "fs.read", { path: "soft" })).toContain(IS_HIDDEN);
  expect(JSON.stringify(await agent.call("plan.diff", { id: agent.id }))).not.toMatch(/SECRET|keys/);

  // What an apply leaves gives the next plan no way in either.
  await agent.apply();
  expect(sh(workspace, "cat soft config/keys.json; ls renamed")).toBe("SECRET=1\nSECRET=2\napp.json\n");
  const next = await agentIn(daemon, workspace, { profile: { guards } });
  expect(await next.shell("grep -Rs SECRET .; true")).toBe("");
  expect(await failureOf(next, "fs.read", { path: "soft" })).toContain(IS_HIDDEN);
  expect(sh(daemon.home, "grep -rl SECRET= .; true")).toBe("");
});

test("a folder that takes the place of a link is not compared with the hidden file behind it", async () => {
  const { agent, workspace } = await start();
  symlinkSync("config", join(workspace, "settings"));
  await agent.shell("rm settings; mkdir settings; echo mine > settings/keys.json");
  expect(await agent.changes()).toContain("added settings/keys.json");
  expect(JSON.stringify(await agent.call("plan.diff", { id: agent.id }))).not.toContain("SECRET");
  await agent.apply();
  expect(textAt(workspace, "config/keys.json")).toBe(FILES["config/keys.json"]);
});

test.each([
  ["a command removes", (agent) => agent.shell("rm -rf config deep")],
  ["fs.delete removes", (agent) => agent.run("fs.delete", { path: "config", recursive: true })],
  ["fs.move moves", (agent) => agent.run("fs.move", { from: "config", to: "renamed" })],
])("an apply and its undo leave hidden files in a folder that %s", async (_, act) => {
  const { agent, workspace } = await start();
  await act(agent);
  writeFiles(workspace, { "config/new.key": "SECRET=5\n" });
  const before = describeTree(workspace);
  await agent.apply();
  expect(sh(workspace, "ls config; cat config/* deep/er/*")).toBe(
    "keys.json\nnew.key\nSECRET=2\nSECRET=5\nSECRET=3\n",
  );
  await agent.undo();
  expect(describeTree(workspace)).toBe(before);
});

test("an apply is refused if a file would replace a folder that holds a hidden one", async () => {
  const { agent, workspace } = await start();
  const before = describeTree(workspace);
  await agent.shell("rm -r deep; echo x > deep");
  expect((await errorOf(agent.apply())).message).toContain("hold files that its profile hides: deep.");
  expect(JSON.stringify(await agent.call("plan.diff", { id: agent.id }))).not.toContain("tls.pem");
  expect(describeTree(workspace)).toBe(before);
});

test("what a command writes at a hidden path is not staged, and it is told so", async () => {
  const { agent, workspace } = await start();
  const command = "cp .env.example .env; cat .env; mkdir vault; touch vault/token new.key; echo x > new";
  expect(await agent.run("shell.exec", { command })).toMatchObject({
    stdout: "open\n",
    hint: expect.stringMatching(/guards.hidden_paths.*: \.env, new\.key, vault\. /),
  });
  expect(await agent.changes()).toEqual(["added new"]);
  expect((await agent.run("shell.exec", { command: FIND })).hint).toBeUndefined();
  expect(await agent.shell(FIND)).toBe(`${FOUND}./new\n`);

  // Nor can a move bring a file to a hidden path.
  await agent.shell("rm -r config; mkdir other; echo x > other/keys.json");
  expect(await failureOf(agent, "fs.move", { from: "other", to: "config" })).toContain(IS_HIDDEN);
  await agent.apply();
  for (const path of HIDDEN) expect(textAt(workspace, path)).toBe(FILES[path]);
  expect(existsSync(join(workspace, "new.key"))).toBe(false);
});

test("a background process sees no hidden file, also none that the user makes later", async () => {
  const { agent, workspace } = await start();
  const { process } = await agent.run("shell.start", {
    command: `while read round; do ${FIND}; echo x > .env; echo "end $round"; done`,
  });
  async function look(round) {
    await agent.run("shell.write", { process, text: `${round}\n` });
    let seen = "";
    await until(async () => {
      seen += (await agent.run("shell.read", { process, wait_ms: 1000 })).output;
      return seen.endsWith(`end ${round}\n`);
    });
    return seen;
  }
  expect(await look(1)).toBe(`${FOUND}end 1\n`);
  writeFiles(workspace, { ".env": "SECRET=5\n", "later.key": "SECRET=6\n", "later.txt": "open\n" });
  expect(await agent.shell("cat .env later.*")).toBe("x\nopen\n");
  expect(await look(2)).toBe(`./.env\n${FOUND}./later.txt\nend 2\n`);
  expect(await pathsFound(agent, "SECRET|x")).toEqual([]);
  await agent.write("new", "x");
  expect(await agent.changes()).toEqual(["added new"]);
  await agent.apply();
  expect(textAt(workspace, ".env")).toBe("SECRET=5\n");
});

test("a jailed MCP server sees no hidden file", async () => {
  const { agent, workspace } = await start({
    config: { mcp_servers: { files: referenceServer("filesystem", "${workspace}"), s: scriptedServer() } },
  });
  const read = (path) => agent.submit("files.read_text_file", { path: join(workspace, path) });
  expect(textOf((await read("app.js")).output)).toBe("open\n");
  expect((await read(".env")).error.message).toContain("ENOENT");
  writeFiles(workspace, { "later.key": "SECRET=5\n" });
  expect(textOf(await agent.run("s.sh", { command: `${FIND}; echo x > .env` }))).toBe(FOUND);
  expect(await agent.changes()).toEqual([]);
});

test("a server's read_paths do not show the workspace's hidden files", async () => {
  const around = scratch({
    "project/.env": "SECRET=1\n",
    "project/tools/a.key": "SECRET=2\n",
    beside: "open\n",
  });
  const workspace = join(around, "project");
  const link = join(scratch(), "link");
  symlinkSync(around, link);
  const mcp_servers = {
    none: scriptedServer({ workspace: "none", read_paths: [around, join(workspace, "tools")] }),
    linked: scriptedServer({ read_paths: [link] }),
    above: scriptedServer({ read_paths: [around] }),
    inside: scriptedServer({ read_paths: [join(workspace, "tools")] }),
  };
  const agent = await agentIn(await startDaemon({ config: { mcp_servers } }), workspace, {
    profile: { guards },
  });
  const seenBy = async (name) =>
    textOf(await agent.run(`${name}.sh`, { command: `grep -rh . ${around} ${link}/ 2>/dev/null; true` }));
  for (const name of ["above", "none"]) expect(await seenBy(name), name).toBe("open\n");
  // A folder that is named by a link shows under both of its names.
  expect(await seenBy("linked")).toBe("open\nopen\n");
  expect(await seenBy("inside")).toBe("");
});

test.each([2, 4])(
  "git takes a tracked hidden file for unchanged, with an index of version %i",
  async (version) => {
    const { agent, workspace } = await start();
    // A file that is yet to be added has a longer entry in the index.
    sh(workspace, `${GIT} init -q; git add .; ${GIT} commit -qm first; touch .a; git add -N .a`);
    sh(workspace, `git update-index --index-version ${version}; echo SECRET=new > .env`);
    expect((await agent.run("git.diff", {})).patch).not.toContain("SECRET");
    expect(await agent.shell("git --no-optional-locks status --porcelain")).toBe(" A .a\n");

    // The index is also marked when it is written again beside a running process.
    await agent.run("shell.start", { command: "cat" });
    sh(workspace, "git rm -q --cached .a");
    expect(await agent.shell("git --no-optional-locks status --porcelain")).toBe("?? .a\n");
    const committed = await agent.shell(
      `echo more >> app.js; ${GIT} commit -qam second; git add -A; ${GIT} commit -qm third; git diff --name-status HEAD~2`,
    );
    expect(committed).toBe("A\t.a\nM\tapp.js\n");
    expect(await agent.shell("git show HEAD:.env")).toBe(FILES[".env"]);
    await agent.apply();
    expect(sh(workspace, "git ls-files -v .env; cat .env")).toBe("H .env\nSECRET=new\n");
  },
);

test("a plan keeps its hidden paths when its profile changes and the daemon restarts", async () => {
  const daemon = await startDaemon();
  const profile = await daemon.profile({ guards });
  const agent = await agentIn(daemon, scratch(FILES), { profile });
  await daemon.profile({ name: profile });
  await daemon.crashAndRestart();
  const submit = (name, input) => daemon.call("job.submit", { plan: agent.id, tool: name, input });
  expect((await submit("fs.read", { path: ".env" })).error.message).toContain(IS_HIDDEN);
  expect((await submit("shell.exec", { command: FIND })).output.stdout).toBe(FOUND);
});

test.each(["overlay", "none"])(
  "with stage: %s, which would show everything, no program starts",
  async (stage) => {
    const { agent } = await start({ profile: LAX, config: { stage } });
    expect(await failureOf(agent, "git.status")).toMatch(/guards.hidden_paths.*stage: copy/);
    expect(await failureOf(agent, "shell.exec", { command: "cat .env" })).toContain("hidden");
    expect(await pathsFound(agent, "SECRET")).toEqual([]);
    expect(await agent.read("app.js")).toBe("open\n");
  },
);

test("a tool outside the sandbox is refused, even if the profile requires no sandbox", async () => {
  const { agent, daemon, workspace } = await start({
    profile: LAX,
    tools: { worker: tool({ runtime: "worker" }) },
    config: { mcp_servers: { loose: scriptedServer({ jail: false }) } },
  });
  for (const name of ["worker", "loose.whoami"])
    await expectRefused(daemon, await agent.submit(name), "sandbox_required");
  await (await agentIn(daemon, workspace, { profile: { safety: LAX.safety } })).run("worker", {});
});

test("a malformed glob is refused by name, with its file and line", async () => {
  const daemon = await startDaemon();
  for (const [glob, cause] of [
    ["*.{pem,key", "has a stray {"],
    ["key[0-9", "has a stray ["],
    ["config\\keys.json", "write / between folders"],
    ["../.env", "is not a path inside the workspace"],
    ["~/.ssh", "is not a path inside the workspace"],
    [".env ", "a space at one end"],
    ["*a*b*c*d*", "too slow"],
    ["{a,b}".repeat(20), "more than 64 globs"],
  ]) {
    const cwd = scratch({ "p.yaml": `name: p\nguards:\n  hidden_paths:\n    - .env\n    - '${glob}'\n` });
    const { code, stderr } = await daemon.cli(["automation-profile", "add", "p.yaml"], { cwd });
    expect({ code, stderr }).toEqual({
      code: 2,
      stderr: expect.stringContaining("p.yaml:5: guards.hidden_paths"),
    });
    expect(stderr).toContain(JSON.stringify(glob));
    expect(stderr).toContain(cause);
  }
});
