import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { mcpAgent, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";

test("a refused host is named to the model, with what to do", async () => {
  const daemon = await startDaemon();
  const { call } = await mcpAgent(daemon, "2.x", "http", { profile: "ci", workspace: scratch() });
  const fetching = `NODE_USE_ENV_PROXY=1 node -e 'fetch("https://refused.invalid").catch(() => {})'`;
  for (const command of [fetching, `seq 100000; ${fetching}`]) {
    const result = await call("shell_exec", { command });
    for (const shown of [textOf(result), JSON.stringify(result.structuredContent)]) {
      expect(shown).toContain("refused.invalid");
      expect(shown).toContain("Only the user can allow");
    }
  }
});
