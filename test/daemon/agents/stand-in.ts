// A shell under a known client's name, which `wrap` sets up as it would that client. The real ones are in test/clients.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { CLI_ARGS, scratch } from "../../support/system.ts";
import { NO_KEYS } from "../wrap/wrapping.ts";

/** No test asks a model anything, and none is at this address. */
const NO_MODEL = "http://127.0.0.1:1";
export const KEYS = {
  ...{ ANTHROPIC_API_KEY: "the-anthropic-key", ANTHROPIC_BASE_URL: NO_MODEL },
  ...{ OPENAI_API_KEY: "the-openai-key", OPENAI_BASE_URL: NO_MODEL },
  ...{ GEMINI_API_KEY: "the-gemini-key", GOOGLE_GEMINI_BASE_URL: NO_MODEL },
};
const END = "-- end --";

/** The operator's variables, with the stand-ins first on the PATH. Each keeps its arguments in `ARGS`, and runs its input. */
export function withStandIns(keys = KEYS) {
  const bin = scratch();
  for (const name of ["claude", "codex", "gemini", "npx", "other"])
    writeFileSync(join(bin, name), '#!/bin/sh\nARGS="$*" exec bash\n', { mode: 0o755 });
  return { ...NO_KEYS, ...keys, PATH: `${bin}:${process.env.PATH}` };
}

export async function wrapStandIn(daemon, workspace, args) {
  const env = { ...daemon.env, ...withStandIns(), NODE_OPTIONS: "" };
  const stdio = ["pipe", "pipe", "ignore"];
  const child = spawn(process.execPath, [...CLI_ARGS, "wrap", ...args], { cwd: workspace, env, stdio });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();

  /** Resolves with what the script has printed. */
  async function shell(script) {
    child.stdin.write(`{\n${script}\n} 2>&1 </dev/null; echo '${END}'\n`);
    const printed = [];
    for (let line = await lines.next(); line.value !== END; line = await lines.next()) {
      if (line.done) throw new Error(`the stand-in has ended, after: ${printed.join("\n")}`);
      printed.push(line.value);
    }
    return printed.join("\n");
  }
  /** Runs the hook program on what `source` prints. Resolves with the reason of a refusal, or else "allowed". */
  async function hookOn(source) {
    const answer = JSON.parse(await shell(`${source} | bash /.jail/hook 2>/dev/null`));
    const { permissionDecision, permissionDecisionReason } = answer.hookSpecificOutput ?? {};
    return permissionDecision === "deny" ? permissionDecisionReason : "allowed";
  }
  await shell("true");
  const [{ plan }] = (await daemon.call("wrap.list")).runs;
  return {
    plan,
    shell,
    hookOn,
    /** Asks the hook, as Codex does before it uses a tool. */
    use: (tool_name, tool_input, cwd = workspace) =>
      hookOn(
        `echo ${Buffer.from(JSON.stringify({ tool_name, tool_input, cwd })).toString("base64")} | base64 -d`,
      ),
    end() {
      child.stdin.end();
      return exited;
    },
  };
}
