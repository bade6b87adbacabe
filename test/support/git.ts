import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { startDaemon } from "./daemon.ts";
import { scratch } from "./system.ts";
import { agentIn } from "./workspace.ts";

/** A user whose home holds `files`, with a daemon of theirs. The file `system` is git's system config. */
export async function gitUser(files, config = undefined, tools = {}) {
  const home = scratch(files);
  const own = { HOME: home, XDG_CONFIG_HOME: "", GIT_CONFIG_SYSTEM: join(home, "system"), EMAIL: "" };
  const daemon = await startDaemon({ env: own, config, tools });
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
    agentIn: (workspace) => agentIn(daemon, workspace),
  };
}
