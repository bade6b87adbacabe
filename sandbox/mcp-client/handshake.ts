// Finds a transport and a revision of MCP that a server speaks. The 2025 handshake comes first, because many
// older servers exit or hang when probed for the newer one.
import { type Client, type ClientOptions, ProtocolError, SdkError } from "@modelcontextprotocol/client";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { NotConnected } from "../net/outward-fetch.ts";
import type { ProcessHandle } from "../process/launcher.ts";
import { PipeTransport, STOPPED } from "./pipe-transport.ts";
import { LoginNeeded } from "./remote/endpoint.ts";
import { HttpFailure } from "./remote/http-failure.ts";
import type { RemoteLink } from "./remote/link.ts";
import { ANSWER_LOST, HttpTransport, SseTransport } from "./remote/transports.ts";

export interface ProgramEndpoint {
  start(): ProcessHandle;
  memory_mb: number;
  /** The folders that it is told of if it asks. Undefined if it may not ask. */
  roots: string[] | undefined;
}

export interface Channel {
  client: Client;
  transport: PipeTransport | HttpTransport | SseTransport;
}

export type Negotiation = NonNullable<ClientOptions["versionNegotiation"]>;
type NewClient = (negotiation: Negotiation) => Client;

const LEGACY: Negotiation = { mode: "legacy" };
const STATELESS: Negotiation = { mode: { pin: "2026-07-28" } };
/** An older server may leave what it does not know unanswered. */
const BRIEFLY_STATELESS: Negotiation = { ...STATELESS, probe: { timeoutMs: 3000 } };
/** With these a server says that it is not spoken to in this way. */
const MISUNDERSTOOD = [400, 404, 405, 406, 415];

async function connect(channel: Channel, signal: AbortSignal): Promise<Channel> {
  const { client, transport } = channel;
  const close = (): void => void transport.close();
  signal.addEventListener("abort", close);
  try {
    await client.connect(transport, { timeout: SANDBOX_LIMITS.mcp_start_timeout_ms, signal });
    return channel;
  } catch (cause) {
    const endReason = transport instanceof PipeTransport ? transport.endReason : undefined;
    await transport.close();
    if (endReason && endReason !== STOPPED) throw new Error(endReason, { cause });
    // The SDK wraps what goes wrong during its probe.
    const inner = cause instanceof SdkError ? cause.cause : undefined;
    throw inner instanceof HttpFailure || inner instanceof NotConnected ? inner : cause;
  } finally {
    signal.removeEventListener("abort", close);
  }
}

const wasTurnedDown = (error: Error): boolean =>
  [error, error.cause].some((it) => it instanceof ProtocolError && it.code !== ANSWER_LOST) ||
  /protocol version/i.test(error.message) ||
  (error instanceof HttpFailure && MISUNDERSTOOD.includes(error.status));

export function startProgram(
  { start, memory_mb }: ProgramEndpoint,
  newClient: NewClient,
  signal: AbortSignal,
): Promise<Channel> {
  const open = (negotiation: Negotiation): Promise<Channel> =>
    connect({ client: newClient(negotiation), transport: new PipeTransport(start(), memory_mb) }, signal);
  return open(LEGACY).catch((error: Error) => {
    if (!wasTurnedDown(error)) throw error;
    return open({ mode: "auto" });
  });
}

/** A server whose tools may change, but which has no session in which to say so. In the newer revision it needs none. */
const cannotTellOfChanges = ({ client, transport }: Channel): boolean =>
  client.getServerCapabilities()?.tools?.listChanged === true &&
  (transport as HttpTransport).sessionId === undefined;

function unlessLoginNeeded(error: unknown): undefined {
  if (error instanceof LoginNeeded) throw error;
}

export async function reachRemote(
  link: RemoteLink,
  newClient: NewClient,
  signal: AbortSignal,
): Promise<Channel> {
  const opening = (Transport: typeof HttpTransport | typeof SseTransport, negotiation: Negotiation) => () =>
    connect({ client: newClient(negotiation), transport: new Transport(link) }, signal);
  const { transport, revision } = link.endpoint;
  if (transport === "sse") return link.attempt(opening(SseTransport, LEGACY), signal);
  if (revision) return link.attempt(opening(HttpTransport, STATELESS), signal);
  try {
    const older = await link.attempt(opening(HttpTransport, LEGACY), signal);
    if (!cannotTellOfChanges(older)) return older;
    const newer = await opening(HttpTransport, BRIEFLY_STATELESS)().catch(() => undefined);
    if (newer) await older.transport.close();
    return newer ?? older;
  } catch (error) {
    if (!wasTurnedDown(error as Error)) throw error;
    const others = [opening(HttpTransport, STATELESS), ...(transport ? [] : [opening(SseTransport, LEGACY)])];
    for (const open of others) {
      const channel = await link.attempt(open, signal).catch(unlessLoginNeeded);
      if (channel) return channel;
    }
    // This answer says best what is wrong.
    throw error;
  }
}
