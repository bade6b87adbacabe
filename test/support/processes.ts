import { expect } from "vitest";

export const start = async (agent, command, options = {}) =>
  (await agent.run("shell.start", { command, ...options })).process;

/** Reads a background process's new output until it holds `text`, and returns it. */
export async function outputUntil(agent, process, text) {
  let seen = "";
  while (!seen.includes(text)) {
    const { output, running, more } = await agent.run("shell.read", { process, wait_ms: 20_000 });
    seen += output;
    if (output === "" || !(running || more)) expect(seen).toContain(text);
  }
  return seen;
}
