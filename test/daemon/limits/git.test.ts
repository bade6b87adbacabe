import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, GIT, sh } from "../../support/workspace.ts";
import { startWithManualClock } from "./manual-clock.ts";

test("a git that hangs holds up neither a jail's start nor a diff for longer than its limit", async () => {
  const [bin, workspace] = [scratch(), scratch()];
  const order = join(bin, "hang-at");
  // It hangs once, when it is given the word in that file.
  const script = `case " $* " in *" $(cat ${order} 2>/dev/null || echo none) "*) rm ${order} 2>/dev/null && exec sleep 600;; esac`;
  writeFileSync(join(bin, "git"), `#!/bin/sh\n${script}\nexec ${sh(bin, "command -v git").trim()} "$@"\n`);
  chmodSync(join(bin, "git"), 0o755);
  sh(workspace, `${GIT} init -q; ${GIT} commit -q --allow-empty -m Start`);
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const { daemon, skip } = await startWithManualClock({ holdsFromMs: LIMITS.git_timeout_ms, env });

  async function afterHanging(word, limit_ms, work) {
    writeFileSync(order, word);
    const ended = vi.fn();
    const working = work();
    working.then(ended, ended);
    await until(() => !existsSync(order));
    await skip(limit_ms);
    // A jail's start follows, which takes long on a busy machine.
    await expect.poll(() => ended.mock.calls.length, { timeout: 40_000 }).toBe(1);
    return working;
  }
  const agent = await afterHanging("config", LIMITS.git_timeout_ms, async () => {
    const made = await agentIn(daemon, workspace, { profile: "auto" });
    await made.shell(`${GIT} commit -q --allow-empty -m One`);
    return made;
  });
  const diff = () => daemon.call("plan.diff", { id: agent.id });
  const { warnings } = await afterHanging("index-pack", LIMITS.commits_timeout_ms, diff);
  expect(warnings).toEqual([expect.stringContaining(`took more than ${LIMITS.commits_timeout_ms} ms`)]);
}, 120_000);
