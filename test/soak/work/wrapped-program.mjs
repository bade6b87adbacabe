#!/usr/bin/env node
// Stands for a wrapped agent: each turn it streams a reply, draws it and writes a file. As `claude`, it first asks its hook.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const SETTINGS = "/etc/claude-code/managed-settings.json";
const [model, turns, gap_ms, label] = process.argv.slice(2);
const hook = existsSync(SETTINGS) && JSON.parse(readFileSync(SETTINGS, "utf8")).hooks.PreToolUse[0].hooks[0];
const { ANTHROPIC_BASE_URL, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_API_KEY } = process.env;

async function post(url, headers, body) {
  const reply = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`${url} answered ${reply.status}: ${await reply.text()}`);
  return reply.text();
}

for (let turn = 1; turn <= Number(turns); turn++) {
  const request = { model, stream: true, max_tokens: 2000, messages: [{ role: "user", content: "Go on." }] };
  const key = { "x-api-key": ANTHROPIC_AUTH_TOKEN ?? ANTHROPIC_API_KEY };
  const reply = await post(`${ANTHROPIC_BASE_URL}/v1/messages`, key, request);
  const file_path = `${process.cwd()}/notes-${turn % 3}.md`;
  if (hook) await post(hook.url, hook.headers, { tool_name: "Write", tool_input: { file_path } });
  writeFileSync(file_path, `${label} ${turn}\n`);
  console.log(`\x1b[2m${reply}\x1b[0m\n\x1b[32mturn ${turn} is done\x1b[0m`);
  await sleep(Number(gap_ms));
}
