import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { type Demo, heading } from "./demo.ts";

/** A model that never says that the work is done. It uses all the output that it is allowed. */
async function startModel(commands: string[]) {
  const server = createServer(async (request, response) => {
    const { model, max_tokens } = (await json(request)) as { model: string; max_tokens: number };
    const content = [{ type: "text", text: commands.shift() ?? "echo And more. >> NOTES.md" }];
    const usage = { input_tokens: 50, output_tokens: max_tokens };
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "message", model, content, usage }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

export async function wrapAnAgent(demo: Demo): Promise<void> {
  heading("A whole agent is wrapped as it is. Its model is scripted, and would go on for ever");
  const [cwd, outside] = [join(demo.scratch, "notes"), join(demo.scratch, "private.txt")];
  mkdirSync(cwd);
  writeFileSync(outside, "not for the agent\n");
  copyFileSync(join(import.meta.dirname, "own-agent.mjs"), join(cwd, "agent.mjs"));
  await using model = await startModel([
    "echo '# Notes' > NOTES.md",
    "cat ../private.txt",
    `node -e "fetch('https://elsewhere.invalid').catch(() => console.log('no way out'))"`,
  ]);
  const { port } = model.address() as AddressInfo;
  const env = { ANTHROPIC_API_KEY: "a-dummy-key", ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}` };

  const command = ["wrap", "--max-cost", "0.50", "--", "node", "agent.mjs"];
  const printed = await demo.cliWith({ cwd, env, mayFail: true }, command);
  const [plan = ""] = /pln_\w+/.exec(printed) ?? [];
  if (existsSync(join(cwd, "NOTES.md"))) throw new Error("the folder changed before the apply");
  await demo.cli("plan", "diff", plan);
  await demo.cli("plan", "apply", plan);
}
