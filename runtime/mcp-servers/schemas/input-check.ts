import { isObject } from "../../base/json.ts";
import { LIMITS } from "../../base/limits.ts";
import { type Check, compileValid } from "../../tools/json-schema.ts";
import { loosened } from "./loosened.ts";

const ANY: Check = () => undefined;

function compiled(schema: unknown): Check {
  if (!isObject(schema)) return ANY;
  // Arguments are an object whatever the schema says.
  const rules = loosened({ ...schema, type: undefined });
  return JSON.stringify(rules).length > LIMITS.mcp_schema_chars ? ANY : compileValid(rules, "input");
}

/**
 * Refuses only what the server's schema clearly does, and leaves the rest to the server. It is compiled at first
 * use, since a server may have hundreds of tools.
 */
export function inputCheckOf(schema: unknown): Check {
  let check: Check | undefined;
  return (input) => {
    if (!isObject(input)) return "input must be object";
    try {
      check ??= compiled(schema);
      return check(input);
    } catch {
      // It is too slow, or refers to itself without end. Trying again would hold up the daemon at every call.
      check = ANY;
      return undefined;
    }
  };
}
