import type { MethodName, Params, Result } from "../../runtime/protocol/methods.ts";

/**
 * The daemon's methods, as one session may call them.
 * MCP code has no other access, so it cannot bypass the gate.
 */
export interface SessionApi {
  call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>>;
}
