import { stripVTControlCharacters } from "node:util";
import { LIMITS } from "../../../runtime/base/limits.ts";
import type { ExecResult } from "../../../sandbox/contract/tool-api.ts";
import { endsFirst } from "../long-text.ts";
import { jsonBytes } from "../pages.ts";
import { joined, LOSSY, type Shaped } from "./shaped.ts";

type Remarks = Pick<ExecResult, "truncated" | "lossy" | "blocked_hosts" | "hint">;

interface ProcessRead extends Remarks {
  output: string;
  running: boolean;
  exit_code?: number;
  more?: boolean;
  dropped?: number;
  ended_because?: string;
}

/** A text up to this size is on one page even where the result holds it twice. */
const ONE_PAGE_BYTES = LIMITS.mcp_result_bytes / 2 - 500;

/** What a terminal would be left showing: no colours or cursor moves, and only the last state of a redrawn line. */
const onScreen = (printed: string): string =>
  stripVTControlCharacters(printed)
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");

const remarksOn = ({ truncated, lossy, blocked_hosts, hint }: Remarks): string =>
  joined(
    truncated && "[The middle of the output was too long to keep.]",
    lossy && LOSSY,
    blocked_hosts && `[blocked_hosts: ${blocked_hosts.join(", ")}]`,
    hint && `[${hint}]`,
  );

/** The status comes last, as in a terminal, unless that could put it on a later page. */
function withStatus(printed: string, status: string, streams: Record<string, string>): Shaped {
  const text = joined(printed, status);
  return { text: jsonBytes(text) <= ONE_PAGE_BYTES ? text : endsFirst(status, streams) };
}

export function commandText(result: ExecResult): Shaped {
  const [stdout, stderr] = [onScreen(result.stdout), onScreen(result.stderr)];
  const status = joined(remarksOn(result), `[exit code ${result.exit_code}]`);
  return withStatus(joined(stdout, stderr && `[stderr]\n${stderr}`), status, { stdout, stderr });
}

export function processText(read: ProcessRead): Shaped {
  const { output, running, exit_code, more, dropped, ended_because } = read;
  const end = exit_code === undefined ? "ended" : `exit code ${exit_code}`;
  const status = joined(
    remarksOn(read),
    !!dropped && `[${dropped} earlier characters are no longer kept.]`,
    more && "[There is more: call shell_read again.]",
    ended_because && `[Toolward has ended it: ${ended_because}]`,
    `[${running ? "still running" : end}]`,
  );
  return withStatus(output, status, { output });
}
