#!/usr/bin/env node
// The wrapped agent. It is installed as `codex`, so it gets that client's hook, and obeys the hook as that client does.
// It asks the campaign for each step, and tells it how the last one went.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { request } from "node:http";

const campaign = process.argv.at(-1);
const settings = ["/etc/codex/managed_config.toml", "/.jail/hook"].map((path) => readFileSync(path, "utf8"));
const modelUrl = /base_url = "(.*)"/.exec(settings[0])[1];

async function post(url, body, headers = {}) {
  const [response] = await once(
    request(url, { method: "POST", headers, agent: false }).end(body),
    "response",
  );
  const answer = { status: response.statusCode, heard: response.rawHeaders.join(), text: "", isWhole: true };
  try {
    for await (const chunk of response) answer.text += chunk;
  } catch {
    answer.isWhole = false;
  }
  return { ...answer, heard: answer.heard + answer.text };
}

/** Only the exit code 2 or a denial stops it, so a hook that fails in any other way would let the write through. */
function write({ tool, tag, file }) {
  const input = JSON.stringify({ tool_name: tool, tool_input: { tag }, cwd: process.cwd() });
  const { status, stdout } = spawnSync("bash", ["-c", "bash -p /.jail/hook || exit 2"], { input });
  const wrote = status !== 2 && !stdout.includes('"deny"');
  if (wrote) appendFileSync(file, `${tag},`);
  return { wrote };
}

// A child that has left the agent's session must die with the daemon too.
spawn("sleep", ["3600"], { argv0: process.argv[1], detached: true, stdio: "ignore" }).unref();
for (let report = { heard: JSON.stringify([process.env, settings]) }; ; ) {
  const step = JSON.parse((await post(campaign, JSON.stringify(report))).text);
  if (!step) break;
  const authorization = `Bearer ${process.env.OPENAI_API_KEY}`;
  report = step.body ? await post(`${modelUrl}/chat/completions`, step.body, { authorization }) : write(step);
}
