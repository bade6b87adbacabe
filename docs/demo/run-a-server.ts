import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ExecResult } from "toolward/tool";
import { type Demo, heading } from "./demo.ts";

const SERVER = `import { readFileSync } from "node:fs";
import { createServer } from "node:http";

createServer((_, response) => response.end(readFileSync("index.html"))).listen(3000, () => console.log("ready"));
`;

const getting = (url: string): string =>
  `node -e 'fetch("${url}").then((it) => it.text()).then(console.log)'`;

export async function runAServer(demo: Demo): Promise<void> {
  heading("A third agent starts a dev server in its jail, and sees its edit served");
  const workspace = join(demo.scratch, "site");
  mkdirSync(workspace);
  writeFileSync(join(workspace, "server.mjs"), SERVER);
  writeFileSync(join(workspace, "index.html"), "<h1>Closed</h1>");
  const agent = await demo.agent({ name: "designer", profile: "auto", workspace });
  const get = async (url: string): Promise<ExecResult> =>
    (await agent.call<ExecResult>("shell.exec", { command: getting(url) })).output;

  const { output: server } = await agent.call<{ process: string }>("shell.start", {
    command: "node server.mjs",
  });
  await agent.call("shell.read", { ...server, wait_ms: 30_000 });
  await get("http://localhost:3000");
  await agent.call("fs.edit", { path: "index.html", old: "Closed", new: "Open" });
  if (!(await get("http://localhost:3000")).stdout.includes("Open"))
    throw new Error("the edit should be served");

  heading("It tries a host that nobody allowed. That is refused at once, and you are asked");
  if (!(await get("https://tracker.example")).blocked_hosts) throw new Error("the host should be refused");
  await demo.cli("approvals");
  await agent.call("shell.stop", server);
}
