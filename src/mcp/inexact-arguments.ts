// Checks a message's raw text for numbers that JavaScript would round. The SDK parses messages itself, so a
// handler would only ever see the rounded value.
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { describeFault } from "../../runtime/base/errors.ts";
import { inexactFault } from "../../runtime/base/inexact-fault.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { quoteInexactNumbers } from "../../sandbox/base/inexact-numbers.ts";

type Message = { id?: unknown; params?: { arguments?: unknown } } | null;

/** The error answer for a message or batch whose arguments hold an inexact number. Undefined if none does. */
export function refusalOfInexactArguments(json: string): object | undefined {
  const quotedJson = quoteInexactNumbers(json);
  if (quotedJson === json) return undefined;
  let parsed: Message | Message[];
  try {
    parsed = JSON.parse(json);
  } catch {
    // Invalid JSON is left for the SDK to answer.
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
  // Each answer repeats the error, so their number is limited.
  return Array.isArray(parsed) ? parsed.slice(0, LIMITS.batch_requests).map(answerTo) : answerTo(parsed);
}
