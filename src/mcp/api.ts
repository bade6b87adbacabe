import type { MethodName, Params, Result } from "../../runtime/protocol/methods.ts";

/** The protocol, as one session may call it. The MCP face has no other way in, and so no way round the gate. */
export interface SessionApi {
  call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>>;
}
