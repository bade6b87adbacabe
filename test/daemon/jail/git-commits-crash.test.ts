// The daemon is killed while git writes in the user's repository.
import { execSync } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { agentInRepository, REPOSITORY_STATE } from "../../support/git.ts";
import { scratch, writeFiles } from "../../support/system.ts";

const REAL_GIT = execSync("command -v git", { encoding: "utf8" }).trim();
const LEFTOVERS = "find . -name '*.lock' -o -name '*.keep' -o -name 'tmp_*' -o -name '.toolward*'";
/** By step, the run of git before which the daemon is killed, and what then becomes of that run. */
const STEPS = {
  "as the objects arrive": ["index-pack --stdin --strict", 'git "$@" > /dev/null'],
  "as the branches are made": ["update-ref*--stdin", 'git "$@"'],
  "together with git, which has locked a branch": [
    "update-ref*--stdin",
    'read _ ref tip; echo $tip > "$GIT_DIR/$ref.lock"',
  ],
};

/** A folder with a git that kills its parent, the daemon, at the first such run. It then makes the file `done`. */
function killingGit([run, afterwards]) {
  const bin = scratch();
  writeFiles(bin, {
    git: `#!/bin/sh
      git() { ${REAL_GIT} "$@"; }
      case "$*" in ${run.replaceAll(" ", "\\ ")}) if [ ! -e ${bin}/done ]; then sleep 0.1; kill -9 $PPID; ${afterwards}; touch ${bin}/done; exit; fi; esac
      exec ${REAL_GIT} "$@"`,
  });
  chmodSync(join(bin, "git"), 0o755);
  return bin;
}

async function killedApply(step, layout, work) {
  const bin = killingGit(STEPS[step]);
  const started = await agentInRepository({ ...layout, env: { PATH: `${bin}:${process.env.PATH}` } });
  const { agent, daemon } = started;
  await agent.shell(work);
  await expect(agent.apply()).rejects.toThrow();
  await Promise.all([daemon.exited, until(() => existsSync(join(bin, "done")))]);
  await daemon.start();
  return started;
}

test.for(Object.keys(STEPS))(
  "if the daemon is killed %s, its next start leaves no branch, and the apply can be repeated",
  async (step) => {
    const { agent, sh } = await killedApply(
      step,
      { setUp: `cd main; (${REPOSITORY_STATE}) > ../before` },
      "git checkout -qb one; echo 1 > a; git commit -qam one; git checkout -qb two; echo 2 > a; git commit -qam two",
    );
    expect(sh(`${REPOSITORY_STATE}; ${LEFTOVERS}`)).toBe(sh("cat ../before"));
    expect((await agent.apply()).applied.branches).toEqual(["two", "one"]);
    expect(sh("git show one:a two:a; git fsck 2>&1")).toBe("1\n2\n");
  },
);

test("if the daemon is killed as it makes a repository, its next start leaves nothing of that", async () => {
  const { agent, sh } = await killedApply(
    "as the branches are made",
    { setUp: "mkdir new", path: "new" },
    "git init -q; touch a; git add a; git commit -qm one",
  );
  expect(sh("ls -A")).toBe("");
  await agent.apply();
  expect(sh("git status -sb")).toBe("## main\n");
});
