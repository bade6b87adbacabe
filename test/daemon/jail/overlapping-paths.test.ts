// What the config names may lie in, or around, what a jail shows by itself.
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";
import { userHome } from "../../support/user-home.ts";
import { startInWorkspace } from "../../support/workspace.ts";

test("jail.read_paths may name /etc, or one of its files", async () => {
  for (const path of ["/etc", "/etc/passwd"]) {
    const { agent } = await startInWorkspace({}, { config: { jail: { read_paths: [path] } } });
    expect(await agent.shell("grep -c ^daemon: /etc/passwd")).toBe("1\n");
  }
});

test.each(["/", "/etc", "/run", "/var", "/dev"])(
  "with %s in read_paths, commands and servers keep the jail's own files",
  async (path) => {
    const server = scriptedServer();
    const mcp_servers = { wide: { ...server, read_paths: [...server.read_paths, path] } };
    const command = "touch /tmp/a ~/a /dev/null && node -p 6*7 && git config --system gc.auto";
    const forAll = await startInWorkspace({}, { config: { jail: { read_paths: [path] } } });
    expect(await forAll.agent.shell(`${command} && touch ~/.cache/pip/a`)).toBe("42\n0\n");
    const { agent } = await startInWorkspace({}, { config: { mcp_servers } });
    expect(textOf(await agent.run("wide.sh", { command }))).toBe("42\n0\n");
  },
);

test("jail.read_paths: [/] shows the machine's folders", async () => {
  const { agent } = await startInWorkspace({}, { config: { jail: { read_paths: ["/"] } } });
  expect(await agent.shell("ls -d /var/lib; grep -c ^daemon: /etc/passwd")).toBe("/var/lib\n1\n");
});

test("jail.read_paths: [/tmp] shows the machine's /tmp", async () => {
  const beside = scratch({ a: "open" });
  const { agent } = await startInWorkspace({}, { config: { jail: { read_paths: [dirname(beside)] } } });
  expect(await agent.shell(`cat ${beside}/a`)).toBe("open");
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
