// An agent that uses `toolward/client`, and asks its model through the daemon.
import { equal, match, rejects } from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { WebSocket } from "ws";
import { MODEL } from "../daemon.ts";
import { Agent, PLAN_ENDS } from "./agent.ts";
import { moduleText } from "./project.ts";
import { TOOL_STEPS } from "./tool-steps.ts";

const MODEL_REQUESTS = [
  [
    "anthropic/v1/messages",
    (text) => ({ model: MODEL, stream: true, max_tokens: 2000, messages: [{ content: text }] }),
  ],
  ["openai/v1/chat/completions", (text) => ({ model: MODEL, stream: true, messages: [{ content: text }] })],
  ["openai/v1/responses", (text) => ({ model: MODEL, stream: true, input: text })],
  [
    `gemini/v1beta/models/${MODEL}:streamGenerateContent?alt=sse`,
    (text) => ({ contents: [{ parts: [{ text }] }] }),
  ],
];

async function askModel({ daemon, random, token, plan }, prompt) {
  const [path, bodyOf] = random.pick(MODEL_REQUESTS);
  const headers = { authorization: `Bearer ${token}`, "toolward-plan": plan };
  const body = JSON.stringify(bodyOf(prompt + " Some context.".repeat(2000)));
  const reply = await fetch(`${daemon.url}/models/${path}`, { method: "POST", headers, body });
  equal(reply.status, 200);
  return reply;
}

async function dropConnection({ daemon, token, plan }) {
  const socket = new WebSocket(`${daemon.url}/rpc`, { headers: { authorization: `Bearer ${token}` } });
  await once(socket, "open");
  const requests = [
    ["job.submit", { plan, tool: "soak.echo", input: { sleep_ms: 500 } }],
    ["tool.wait", { revision: (await daemon.call("tool.list")).revision, wait_ms: 86_400_000 }],
    ["events.subscribe", { plan }],
  ];
  for (const [id, [method, params]] of requests.entries())
    socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
  await once(socket, "message");
  socket.terminate();
}

async function rollBack({ client, run, random, plan: id }) {
  await run("fs.write", { path: "wrong-turn.txt", content: random.tag() });
  const { checkpoints } = await client.call("plan.checkpoints", { id });
  await client.call("plan.rollback", { id, checkpoint: random.pick(checkpoints.slice(-3)).id });
}

async function mergeAndApplyPart({ daemon, client, run, random, workspace, plan: id }) {
  const path = `shared-${id}.js`;
  await run("fs.write", { path: "left-over.txt", content: random.tag() });
  writeFileSync(join(workspace, path), moduleText("first"));
  await run("fs.edit", { path, old: "value50 = 50", new: "value50 = 0" });
  writeFileSync(join(workspace, path), moduleText("the user's"));
  equal((await client.call("plan.merge", { id, paths: [path] })).unresolved_count, 0);
  await run("fs.delete", { path });
  await daemon.call("plan.apply", { id, paths: [path] });
}

async function cancelCommand({ client, plan }) {
  const input = { command: "sleep 600" };
  const { id } = await client.call("job.submit", { plan, tool: "shell.exec", input, wait_ms: 500 });
  await client.call("job.cancel", { id, wait_ms: 30_000 });
}

const STEPS = {
  ...TOOL_STEPS,
  "Streams from a model": [
    15,
    async (work) => match(await (await askModel(work, "Go on.")).text(), /A word/),
  ],
  "Streams that the agent drops": [2, async (work) => (await askModel(work, "Go on.")).body.cancel()],
  "Streams that the provider drops": [
    1,
    async (work) => rejects((await askModel(work, "Break off.")).text()),
  ],
  "Dropped connections": [3, dropConnection],
  "Cancelled commands": [1, cancelCommand],
  Rollbacks: [3, rollBack],
};

const ENDS = {
  ...PLAN_ENDS,
  "Merges and partial applies, with the rest abandoned": [2, mergeAndApplyPart],
  "Applies that the agent asks for": [
    2,
    async ({ client, plan }) => {
      const { approval } = await client.call("plan.apply", { id: plan });
      if (approval) await client.call("approval.get", { id: approval, wait_ms: 60_000 });
      await client.call("plan.close", { id: plan });
    },
  ],
};

export class SocketAgent extends Agent {
  async connect() {
    const { id, token } = await this.newSession();
    const client = await this.daemon.connect(token);
    await client.subscribe({}, () => {});
    return { session: id, token, client };
  }

  async workInPlan({ client, token }) {
    const { id: plan } = await client.call("plan.create");
    async function run(tool, input = {}, allowedError = undefined) {
      const { output, error } = await client.run({ plan, tool, input });
      if (error && !allowedError?.test(error.code))
        throw new Error(`${tool}: ${error.code}: ${error.message}`);
      return JSON.stringify(output);
    }
    await this.doSeveralOf(STEPS, { client, token, plan, run });
    await this.doOneOf(ENDS, { client, plan, run });
  }

  /** Most sessions are never revoked, as a user's are not. */
  async workInSession() {
    const connection = await this.connect();
    do await this.workInPlan(connection);
    while (this.random.chance(0.5) && !this.resting.aborted);
    if (this.random.chance(0.3)) await this.daemon.call("session.revoke", { id: connection.session });
    connection.client.close();
  }
}

/** Keeps one session and one connection for the whole soak, so that what grows with each of its jobs shows. */
export class LastingAgent extends SocketAgent {
  #connection;

  async workInSession() {
    this.#connection ??= await this.connect();
    await this.workInPlan(this.#connection);
  }
}
