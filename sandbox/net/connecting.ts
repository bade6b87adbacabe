// What the daemon's ways of opening a connection share.
import { Agent, type AgentOptions } from "node:http";
import { isIP, type LookupFunction } from "node:net";
import type { Duplex } from "node:stream";

/** A lookup that gives only these addresses, so that DNS cannot change after they were checked. */
export function pinnedLookup(addresses: string[]): LookupFunction {
  const pinned = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_name, _options, found) => process.nextTick(found, null, pinned);
}

/** A name with several addresses gives an error for each. */
export const firstError = (error: unknown): unknown =>
  error instanceof AggregateError ? error.errors[0] : error;

/** An agent that keeps its connections, and gets each new one from `open`. */
export function agentOpening(open: () => Promise<Duplex>, options: AgentOptions): Agent {
  const agent = new Agent({ keepAlive: true, ...options });
  agent.createConnection = (_, done) => {
    open().then(
      (socket) => done?.(null, socket),
      (error) => done?.(error, undefined as never),
    );
    return undefined;
  };
  return agent;
}
