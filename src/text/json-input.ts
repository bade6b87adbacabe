import { describeFault, messageOf } from "../../runtime/base/errors.ts";
import { inexactFault } from "../../runtime/base/inexact-fault.ts";
import { quoteInexactNumbers } from "../../sandbox/base/inexact-numbers.ts";

/** A call's input as the CLI and the page take it. `read` may throw too, as for a file that is missing. */
export function parseJsonInput(read: () => string): unknown {
  try {
    const json = read();
    const input: unknown = JSON.parse(json);
    const fault = inexactFault(input, JSON.parse(quoteInexactNumbers(json)));
    if (fault) throw new Error(describeFault(fault));
    return input;
  } catch (error) {
    throw new Error(`It cannot be read as JSON: ${messageOf(error)}`);
  }
}
