// The SDK parses each message itself, and would round a large number before any handler could see it.
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { describeFault } from "../../runtime/base/errors.ts";
import { inexactFault } from "../../runtime/base/inexact-fault.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { quoteInexactNumbers } from "../../sandbox/base/inexact-numbers.ts";

type Message = { id?: unknown; params?: { arguments?: unknown } } | null;

/** The answer that refuses a message, or a whole batch, whose arguments hold an inexact number. */
export function refusalOfInexactArguments(json: string): object | undefined {
  const quotedJson = quoteInexactNumbers(json);
  if (quotedJson === json) return undefined;
  let parsed: Message | Message[];
  try {
    parsed = JSON.parse(json);
  } catch {
    // The SDK answers what is not JSON.
    return undefined;
  }
  const messages = [parsed].flat();
  const quoted: Message[] = [JSON.parse(quotedJson)].flat();
  const fault = messages
    .map((message, index) => inexactFault(message?.params?.arguments, quoted[index]?.params?.arguments))
    .find(Boolean);
  if (!fault) return undefined;
  const error = {
    code: ProtocolErrorCode.InvalidParams,
    message: `Nothing was run. ${describeFault(fault)}`,
  };
  const answerTo = (message: Message): object => ({ jsonrpc: "2.0", id: message?.id ?? null, error });
  // Each answer repeats the error, so a batch gets only so many.
  return Array.isArray(parsed) ? parsed.slice(0, LIMITS.batch_requests).map(answerTo) : answerTo(parsed);
}
