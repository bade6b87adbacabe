import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { startDaemon } from "./daemon.ts";
import { sameScratch } from "./sharing.ts";
import { scratch } from "./system.ts";
import { agentIn } from "./workspace.ts";

/** A user whose home holds `files`, with a daemon of theirs. The file `system` is git's system config. */
export async function gitUser(files, config = undefined, tools = {}, daemonEnv = {}) {
  const home = sameScratch(files);
  const own = { HOME: home, XDG_CONFIG_HOME: "", GIT_CONFIG_SYSTEM: join(home, "system"), EMAIL: "" };
  const daemon = await startDaemon({ env: { ...own, ...daemonEnv }, config, tools });
  const identity = files[".gitconfig"]?.includes("email")
    ? {}
    : { GIT_AUTHOR_NAME: "user", GIT_COMMITTER_NAME: "user", EMAIL: "user@example.com" };
  const env = { PATH: process.env.PATH, ...own, ...identity };
  return {
    home,
    daemon,
    /** Runs shell text outside the jail. */
    sh: (cwd, command) =>
      execFileSync("bash", ["-ec", command], { cwd, env, encoding: "utf8", stdio: "pipe" }),
    agentIn: (workspace, params = {}) => agentIn(daemon, workspace, params),
  };
}

const COMMITTER = {
  ".gitconfig":
    '[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n[advice]\ndetachedHead = false\n',
};
const FILES = {
  "main/a": "a\n",
  "main/b": "b\n",
  "main/sub/a": "a\n",
  "main/sub/b": "b\n",
  "main/.gitignore": "*.log\n",
};

/** All that a user can see of a repository. */
export const REPOSITORY_STATE =
  "git status --short --branch; git for-each-ref; git fsck 2>&1; git ls-files -s";

/**
 * An agent in `path`, a folder beside or in the repository `main`, which has one commit.
 * `setUp` is shell text that runs beside `main`.
 */
export async function agentInRepository({
  setUp = "",
  path = "main",
  config = undefined,
  profile = "auto",
  env = {},
} = {}) {
  const user = await gitUser(COMMITTER, config, {}, env);
  const root = scratch(FILES);
  user.sh(root, `(cd main; git init -q; git add .; git commit -qm first)\n${setUp}`);
  const workspace = join(root, path);
  const { daemon } = user;
  const another = async () => withBranches(daemon, await user.agentIn(workspace, { profile }));
  return {
    daemon,
    root,
    workspace,
    another,
    agent: await another(),
    sh: (command) => user.sh(workspace, command),
  };
}

function withBranches(daemon, agent) {
  const diff = () => daemon.call("plan.diff", { id: agent.id });
  return {
    ...agent,
    diff,
    /** The subjects of each branch's commits, by its name, in which the plan's id is written PLAN. */
    listed: async () =>
      Object.fromEntries(
        ((await diff()).branches ?? []).map(({ name, commits }) => [
          name.replace(agent.id, "PLAN"),
          commits.map(({ subject }) => subject),
        ]),
      ),
    applyAs: (branch) => daemon.call("plan.apply", { id: agent.id, branch }),
  };
}
