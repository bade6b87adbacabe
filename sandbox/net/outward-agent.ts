import type { Agent } from "node:http";
import type { Socket } from "node:net";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { agentOpening } from "./connecting.ts";
import { openTunnel, proxyFor } from "./outward-socket.ts";

/** Below the five seconds after which many servers close an idle connection, so that no request meets the close. */
const IDLE_MS = 4000;

const open = async (origin: URL): Promise<Socket> =>
  openTunnel(origin, { upstream: proxyFor(origin) }, AbortSignal.timeout(SANDBOX_LIMITS.proxy_connect_ms));

/**
 * An agent for `node:http`, also for an https origin, that leads to a server which the operator has named.
 * A request gets its socket only once the server has been reached and trusted.
 */
export const outwardAgent = (origin: URL): Agent => agentOpening(() => open(origin), { timeout: IDLE_MS });
