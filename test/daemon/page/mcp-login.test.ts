import { test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { logIn } from "../../support/login.ts";
import { openPage } from "../../support/page.ts";
import { startAuthority, startGuardedRemote } from "../../support/remote-server.ts";

test("the page names the command for a server that needs a login, until it has one", async () => {
  const { url } = await startGuardedRemote(await startAuthority());
  const daemon = await startDaemon({ config: { mcp_servers: { far: { url } } } });
  const banner = (await openPage(daemon)).getByRole("alert").filter({ hasText: "toolward mcp login far" });
  await banner.waitFor();
  await logIn(daemon, "far");
  await banner.waitFor({ state: "detached" });
});
