// `toolward doctor`, and the choice of a bubblewrap.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BUBBLEWRAP, requireProgram } from "../../../src/launcher/programs.js";
import { runCli, scratch } from "../../support/system.ts";
import { addToHome, userHome } from "../../support/user-home.ts";
import { startInWorkspace } from "../../support/workspace.ts";

const doctor = (env, ...args) =>
  runCli(["doctor", ...args], {
    cwd: scratch(),
    env: { ...env, TOOLWARD_HOME: join(env.HOME, ".toolward") },
  });
const warnings = ({ json }) =>
  Object.fromEntries(
    json.checks.filter(({ result }) => result !== "ok").map(({ name, detail }) => [name, detail]),
  );

test("doctor names each program that differs in the jail, and its remedy mends it", async () => {
  const { home, env } = userHome(
    {
      "bin/go": "#!/bin/sh\necho go 1.2",
      "bin/ruby": "#!/bin/sh\ncat ~/rubies/version",
      "bin/php": "#!/bin/sh\necho PHP $PHP_CHOICE",
      "rubies/version": "ruby 3.1",
      ".toolward/bin/deno": "#!/bin/sh\necho deno 2",
    },
    ["bin", ".toolward/bin"],
  );
  const users = { ...env, PHP_CHOICE: "8" };
  const before = await doctor(users, "--json");
  expect(warnings(before)).toEqual({
    "jail: ruby": expect.stringMatching(
      /says "ruby 3.1", but in the jail it fails.*rubies.*jail\.read_paths/,
    ),
    "jail: php": expect.stringMatching(/says "PHP 8", but in the jail it says "PHP".*jail\.env/),
    "jail: deno": expect.stringMatching(/the jail has none.*out of the Toolward home/),
  });
  expect(before.json.checks.find(({ name }) => name === "jail: programs").detail).toMatch(/ go\b/);
  addToHome(home, { ".toolward/config.yaml": "jail: { read_paths: [~/rubies], env: { PHP_CHOICE: 8 } }" });
  expect(Object.keys(warnings(await doctor(users, "--json")))).toEqual(["jail: deno"]);
});

test("doctor runs a workspace's Python only in the jail", async () => {
  const { home, env } = userHome({ "project/.venv/bin/python": "#!/bin/sh\ntouch ~/ran" });
  const result = await doctor(env, "--json", "--workspace", join(home, "project"));
  expect(warnings(result)).toEqual({
    "jail: .venv/bin/python": expect.stringContaining("fails in the jail"),
  });
  expect(existsSync(join(home, "ran"))).toBe(false);
});

/** A user who has a cache folder of their own, and whose PATH starts with `system/`. */
function userWith(files) {
  const { home, env } = userHome(files, ["system"]);
  return { home, env: { ...env, XDG_CACHE_HOME: join(home, "cache") } };
}

test("bubblewrap 0.8 is used where it is installed, and is given none of the later options", async () => {
  const { home, env } = userWith({
    "system/bwrap": `#!/bin/sh
      case " $* " in
        " --version ") echo bubblewrap 0.8.0;;
        *" --overlay"*|*"-overlay "*|*" --argv0 "*|*" --bind-fd "*|*" --ro-bind-fd "*|*" --level-prefix "*) echo Unknown option >&2; exit 1;;
        *) exec ${requireProgram(BUBBLEWRAP)} "$@";;
      esac`,
  });
  const { daemon, agent } = await startInWorkspace({ a: "1" }, { env, config: { stage: "copy" } });
  await agent.shell("cp a b");
  expect(await agent.changes()).toEqual(["added b"]);
  expect((await daemon.cli(["doctor"], { cwd: scratch() })).stdout).toMatch(
    RegExp(`ok +bubblewrap +${home}/system/bwrap`),
  );
});

test("where AppArmor refuses Toolward's bubblewrap the system's is used, and doctor prints a profile", async () => {
  const { home, env } = userWith({
    "cache/toolward/bwrap": "-> bwrap [1]",
    "cache/toolward/bwrap [1]/bin/bwrap":
      "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
  });
  const { agent } = await startInWorkspace({}, { env });
  expect(await agent.shell("hostname")).toBe("toolward\n");
  const { code, stdout } = await doctor(env);
  expect(stdout).toContain(
    `profile toolward-bwrap "${home}/cache/toolward/bwrap \\[1\\]/bin/bwrap" flags=(unconfined) {\n    userns,`,
  );
  expect(code).toBe(0);
});
