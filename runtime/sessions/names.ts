import { basename } from "node:path";
import { firstChars } from "../base/ellipsized.ts";
import { LIMITS } from "../base/limits.ts";
import type { SessionMaker } from "../protocol/session-view.ts";

/** A client chooses its own name, so that is made one short line that a person can read and type. */
export function clientName(given: string | undefined): string | undefined {
  const line = given?.replace(/[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]+/gu, " ").trim();
  return line ? firstChars(line, LIMITS.client_name_chars).trimEnd() : undefined;
}

/** Such as "claude-code in shop". Until its client is known, a session is named for the command that made it. */
export function sessionName(
  { client, made_by }: { client: string | null; made_by: SessionMaker | null },
  project: string,
): string | null {
  const who = client ?? (made_by && `toolward ${made_by}`);
  return who && project ? firstChars(`${who} in ${basename(project) || project}`, LIMITS.name_chars) : who;
}
