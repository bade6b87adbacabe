import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { startDaemon } from "./daemon.ts";
import { scratch } from "./system.ts";

/** Describes a tree exactly, by programs that share no code with Toolward: types, modes, link targets and bytes. */
export const DESCRIBE = `{ find . -mindepth 1 -printf '%y %m %p -> %l\\0'; find . -type f -readable -exec sha1sum -z {} +; } | LC_ALL=C sort -z | tr '\\0' '\\n' | cat -v`;

export const sh = (cwd, command) => execFileSync("bash", ["-c", command], { cwd, encoding: "utf8" });
export const describeTree = (folder) => sh(folder, DESCRIBE);

export const GIT = "git -c user.name=test -c user.email=test@example.com -c init.defaultBranch=main";

/** An agent in a workspace, with shorthands for its file work. */
export async function agentIn(daemon, workspace, params = {}) {
  const agent = await daemon.agent({ workspace, ...params });
  const { id } = agent.plan;
  async function run(tool, input) {
    const job = await agent.submit(tool, input);
    expect(job.error).toBeUndefined();
    return job.output;
  }
  async function shell(command) {
    const { exit_code, stdout, stderr } = await run("shell.exec", { command });
    expect({ exit_code, stderr }).toEqual({ exit_code: 0, stderr: "" });
    return stdout;
  }
  return {
    ...agent,
    id,
    run,
    shell,
    write: (path, content) => run("fs.write", { path, content }),
    read: async (path) => (await run("fs.read", { path })).content,
    changes: async () =>
      (await agent.call("plan.diff", { id })).files.map(({ path, change }) => `${change} ${path}`),
    checkpoints: async () => (await agent.call("plan.checkpoints", { id })).checkpoints,
    rollBackTo: (checkpoint) => agent.call("plan.rollback", { id, checkpoint: checkpoint.id }),
    /** Apply and undo are called as the operator, so that they need no approval. */
    apply: () => daemon.call("plan.apply", { id }),
    undo: () => daemon.call("plan.undo", { id }),
  };
}

export async function startInWorkspace(files, { profile = "auto", ...options } = {}) {
  const workspace = scratch(files);
  const daemon = await startDaemon(options);
  return { daemon, workspace, agent: await agentIn(daemon, workspace, { profile }) };
}
