import { messageOf } from "../../runtime/base/errors.ts";
import { remark } from "./output.ts";

export const EXIT = { failed: 1, bad_input: 2, daemon_down: 3, denied: 4, pending: 5 } as const;

export function fail(error: unknown): void {
  remark(messageOf(error));
  process.exitCode = exitCodeOf(error);
}

function exitCodeOf(error: unknown): number {
  const { kind } = Object(error) as { kind?: string };
  if (kind === "unreachable" || kind === "connection_lost") return EXIT.daemon_down;
  return kind === "invalid_params" ? EXIT.bad_input : EXIT.failed;
}
