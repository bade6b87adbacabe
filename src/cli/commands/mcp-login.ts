import type { Command } from "commander";
import type { McpServerView } from "../../../runtime/protocol/shapes.ts";
import { counted } from "../../text/counted.ts";
import { hasBrowser, openInBrowser } from "../browser.ts";
import { ensureDaemon } from "../daemon-process.ts";
import { print, remark } from "../output.ts";
import { ask, asOperator, type JsonFlag, query } from "../query.ts";

async function logIn(name: string, mayOpen: boolean): Promise<McpServerView> {
  const [{ LoginListener }] = await Promise.all([import("../login-listener.ts"), ensureDaemon()]);
  using listener = new LoginListener();
  await listener.listen(0);
  const { port } = listener;
  const { browser, server } = await asOperator((client) => client.call("mcp.login", { name, port }));
  if (!browser) return server;

  const wanted = Number(new URL(browser.redirect_uri).port || 80);
  if (wanted !== port && !(await listener.listen(wanted)))
    remark(`Port ${wanted} is in use, so the browser cannot come back by itself.`);
  const answered = listener.answerTo(new URL(browser.address).searchParams.get("state"));
  remark(`To log in to ${name}, open:\n`);
  print(browser.address);
  remark(
    "\nA browser on another machine ends on a page at localhost that does not load. Paste its address here.",
  );
  if (mayOpen && hasBrowser()) openInBrowser(browser.address, () => remark("No browser could be started."));
  const address = await answered;
  return asOperator((client) => client.call("mcp.finish_login", { name, address }));
}

export function addLoginCommands(group: Command): void {
  group
    .command("login <name>")
    .description("log in to a remote server")
    .option("--no-open", "only print the address, and start no browser")
    .action(async (name: string, { open }: { open: boolean }) => {
      const { state, tools, problem } = await logIn(name, open);
      if (state === "needs_login") throw new Error(`${name} does not accept the token that the login gave.`);
      print(`Logged in to ${name}${problem ? `, but ${problem}` : `, which has ${counted(tools, "tool")}.`}`);
    });
  query(group, "logout <name>", "erase the login to a remote server").action(
    (name: string, flags: JsonFlag) =>
      ask("mcp.logout", { name }, flags, ({ removed }) =>
        removed ? `Logged out of ${name}.` : `There was no login to ${name}.`,
      ),
  );
}
