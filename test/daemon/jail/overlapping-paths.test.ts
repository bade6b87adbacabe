// What the config names may lie in, or around, what a jail shows by itself.
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedServer } from "../../support/mcp.ts";
import { userHome } from "../../support/user-home.ts";
import { startInWorkspace } from "../../support/workspace.ts";

test("jail.read_paths may name /etc, or one of its files", async () => {
  for (const path of ["/etc", "/etc/passwd"]) {
    const { agent } = await startInWorkspace({}, { config: { jail: { read_paths: [path] } } });
    expect(await agent.shell("grep -c ^daemon: /etc/passwd")).toBe("1\n");
  }
});

test("a server's command and read_paths may be links, or hold links, that the jail has already", async () => {
  const { args, read_paths } = scriptedServer();
  const { home, env } = userHome(
    {
      ".local/bin/server": "-> ~/tools/current/bin/server",
      "tools/current": "-> ~/tools/1.0",
      "tools/1.0/bin/server": `#!/bin/sh\nexec ${process.execPath} ${args[0]}`,
    },
    [".local/bin"],
  );
  const serverWith = (...more) => ({ command: "server", read_paths: [...read_paths, ...more] });
  const mcp_servers = {
    plain: serverWith(),
    around: serverWith(join(home, "tools"), "/etc"),
    linked: serverWith(join(home, "tools/current")),
  };
  const { agent } = await startInWorkspace({}, { env, config: { mcp_servers } });
  await agent.call("tool.list", { plan: agent.id });
  for (const name of Object.keys(mcp_servers)) await agent.run(`${name}.whoami`);
});
