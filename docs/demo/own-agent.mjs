// An agent that knows nothing of Toolward. It asks a model for a command, runs it, and asks again.
import { spawnSync } from "node:child_process";

const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY } = process.env;
const messages = [{ role: "user", content: "Document this project." }];
for (;;) {
  const response = await fetch(`${ANTHROPIC_BASE_URL}/v1/messages`, {
    method: "POST",
    headers: { "x-api-key": ANTHROPIC_API_KEY, "content-type": "application/json" },
    body: JSON.stringify({ model: "claude-sonnet-4-5", max_tokens: 8000, messages }),
  });
  const { content, error } = await response.json();
  if (error) {
    console.log(`${response.status}: ${error.message}`);
    process.exit(1);
  }
  const command = content[0].text;
  const { stdout } = spawnSync("sh", ["-c", `(${command}) 2>&1`], { encoding: "utf8" });
  console.log(`$ ${command}\n${stdout}`.trim());
  messages.push({ role: "assistant", content: command }, { role: "user", content: stdout || "Done." });
}
