// `toolward mcp`. Standard output carries the protocol, so nothing else may be printed there.
import { once } from "node:events";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { STDIO_DEFAULT_MAX_BUFFER_SIZE } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { parseIfJson } from "../../runtime/base/json.ts";
import { type Client, connect } from "../client/index.ts";
import { Agent, type AgentOptions } from "../mcp/agent.ts";
import { earlierWork } from "../mcp/earlier-work.ts";
import { refusalOfInexactArguments } from "../mcp/inexact-arguments.ts";
import { clientNameOfRequest } from "../mcp/model-clients.ts";
import { serverFor } from "../mcp/server.ts";
import { DaemonPresence } from "./daemon-presence.ts";
import { openClientSession, type SessionWish } from "./mcp-session/client-session.ts";

/** A client sends its first message at once. Without one, a wrong option must still be reported. */
const FIRST_MESSAGE_MS = 2000;

/**
 * Serves the token's session, or one for this client.
 * Either way the agent's calls never carry the operator's token.
 */
export async function serveOverStdio(
  wish: SessionWish | { token: string },
  options: AgentOptions,
): Promise<void> {
  const left = Promise.race([
    once(process.stdin, "end"),
    ...["SIGTERM", "SIGINT", "SIGHUP"].map((signal) => once(process, signal)),
  ]);
  const lines = acceptedLines();
  // While standard input is being read, the process would outlive a failure to start.
  using _reading = { [Symbol.dispose]: () => void process.stdin.destroy() };
  const first = lines.next().catch((): IteratorResult<string> => ({ done: true, value: undefined }));
  const made = "token" in wish ? undefined : await openClientSession(wish, await clientNameFrom(first));
  const daemon = new DaemonPresence(options.wait_ms, () => client.call("session.get"));
  using client: Client = await connect({
    token: "token" in wish ? wish.token : made?.token,
    reconnect_ms: Infinity,
    onState: (state) => daemon.note(state),
  });
  const agent = await Agent.open(client, {
    ...options,
    has_work_elsewhere: made?.hasWorkElsewhere,
    whileDaemonIsThere: (work) => daemon.whileThere(work),
  });
  const news = await earlierWork(agent);
  // Closing standard input below ends this stream with an error, after the transport has stopped listening.
  const input = Readable.from(rejoined(first, lines), { objectMode: false }).on("error", () => {});
  const transport = new StdioServerTransport(input);
  const served = serveStdio(() => serverFor(agent, "connection", news), { transport });
  await left.catch(() => {});
  agent.close();
  await served.close();
  await made?.leave().catch(() => {});
}

type NextLine = Promise<IteratorResult<string>>;

async function clientNameFrom(first: NextLine): Promise<string | undefined> {
  const line = await Promise.race([first, sleep(FIRST_MESSAGE_MS, undefined, { ref: false })]);
  return clientNameOfRequest(parseIfJson(line?.value ?? ""));
}

async function* rejoined(first: NextLine, rest: AsyncGenerator<string>): AsyncGenerator<string> {
  const { done, value } = await first;
  if (!done) yield value;
  yield* rest;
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
