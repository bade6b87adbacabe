// How the server hands a request to the runtime.
import type { Caller } from "../../runtime/api/caller.ts";
import type { MethodName, Result } from "../../runtime/protocol/methods.ts";

/** Checks the caller's role and the params, and runs the method. The daemon binds it to the runtime. */
export type Dispatch = <Name extends MethodName>(
  caller: Caller,
  method: Name,
  params: unknown,
) => Result<Name> | Promise<Result<Name>>;
