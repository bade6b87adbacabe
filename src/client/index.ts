// `toolward/client`
/// <reference lib="esnext.disposable" preserve="true" />
import { Home } from "../home.ts";
import { Client, type ClientOptions } from "./client.ts";
import { ToolwardError } from "./errors.ts";
import { dialSocket } from "./node-link.ts";

export type { MethodName, Params, Result } from "../../runtime/protocol/methods.ts";
export type {
  ApprovalView as Approval,
  EventView as AuditEvent,
  JobView as Job,
  PlanView as Plan,
  SessionView as Session,
} from "../../runtime/protocol/shapes.ts";
export type { Client };
export { ToolwardError };

export interface ConnectOptions extends ClientOptions {
  /** A session's token. To connect as the operator, leave this key out altogether. */
  token?: string;
  /** Default: the address in the home's `daemon.json`, read again at each reconnection. */
  url?: string;
  /** Default: `TOOLWARD_HOME`, else the platform's state folder. */
  home?: string;
}

export async function connect(options: ConnectOptions = {}): Promise<Client> {
  // An unset environment variable must not turn an agent into the operator.
  if ("token" in options && !options.token) throw new ToolwardError("unauthorized", "The token is empty.");
  if (options.token && /[^\x20-\x7e]/.test(options.token))
    throw new ToolwardError(
      "unauthorized",
      "The token holds a line break or another character that no token has.",
    );
  const home = new Home(options.home);
  return Client.open((events) => {
    const url = options.url ?? home.daemon()?.url;
    if (!url)
      throw new ToolwardError(
        "unreachable",
        `The daemon is not running (home: ${home.path}). Start it with: toolward start`,
      );
    return dialSocket(url, options.token ?? home.operatorToken(), events);
  }, options);
}
