// `toolward mcp`. Standard output carries the protocol, so nothing else may be printed there.
import { once } from "node:events";
import { Readable } from "node:stream";
import { STDIO_DEFAULT_MAX_BUFFER_SIZE } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { connect, type Params } from "../client/index.ts";
import { Agent, type AgentOptions } from "../mcp/agent.ts";
import { refusalOfInexactArguments } from "../mcp/inexact-arguments.ts";
import { serverFor } from "../mcp/server.ts";
import { DaemonPresence } from "./daemon-presence.ts";
import { remark } from "./output.ts";
import { asOperator } from "./query.ts";

/**
 * Serves the token's session, or creates a session.
 * Either way the agent's calls never carry the operator's token.
 */
export async function serveOverStdio(
  session: Params<"session.create"> | { token: string },
  options: AgentOptions,
): Promise<void> {
  const left = Promise.race([
    once(process.stdin, "end"),
    ...["SIGTERM", "SIGINT", "SIGHUP"].map((signal) => once(process, signal)),
  ]);
  const made =
    "token" in session ? undefined : await asOperator((operator) => operator.call("session.create", session));
  const daemon = new DaemonPresence();
  using client = await connect({
    token: "token" in session ? session.token : made?.token,
    reconnect_ms: Infinity,
    onState: (state) => daemon.note(state),
  });
  const agent = await Agent.open(client, {
    ...options,
    isDaemonThere: () => daemon.isOnlineWithin(options.wait_ms),
  });
  // Closing standard input below ends this stream with an error, after the transport has stopped listening.
  const input = Readable.from(acceptedLines(), { objectMode: false }).on("error", () => {});
  const transport = new StdioServerTransport(input);
  const served = serveStdio(() => serverFor(agent, "connection"), { transport });
  await left.catch(() => {});
  agent.close();
  await served.close();
  process.stdin.destroy();
  if (made) await revokeIfIdle(made.id, agent.planId).catch(() => {});
}

/** Yields the lines of standard input. A message with an inexact number is answered here and left out. */
async function* acceptedLines(): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    const lines = (chunk as string).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const refusal = refusalOfInexactArguments(line);
      if (refusal) process.stdout.write(`${JSON.stringify(refusal)}\n`);
      else yield `${line}\n`;
    }
    // An overlong line is passed on unfinished, so that the SDK closes the connection.
    if (unfinished.length > STDIO_DEFAULT_MAX_BUFFER_SIZE) return yield unfinished;
  }
}

/** Revokes the session unless it has staged changes or open jobs, so that unused sessions do not pile up. */
function revokeIfIdle(session: string, plan: string): Promise<void> {
  return asOperator(async (operator) => {
    const { file_count, branches } = await operator.call("plan.diff", { id: plan, fold: true });
    const { ended_at } = await operator.call("plan.get", { id: plan });
    const states = ["queued", "running", "awaiting_approval"] as const;
    const open = await Promise.all(
      states.map((state) => operator.call("job.list", { plan, state, limit: 1 })),
    );
    if (ended_at === null && (file_count > 0 || branches || open.some(({ jobs }) => jobs.length > 0))) {
      remark(`toolward: the plan ${plan} stays open. See: toolward plan diff ${plan}`);
      return;
    }
    await operator.call("plan.close", { id: plan });
    await operator.call("session.revoke", { id: session });
  });
}
