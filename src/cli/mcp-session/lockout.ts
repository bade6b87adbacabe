// A client whose session the operator has revoked must not get another by starting `toolward mcp` again.
import { type Client, type Session, ToolwardError } from "../../client/index.ts";
import type { SessionRecord, SessionRecords } from "./records.ts";

/** Undefined if the daemon does not know it, as after a restore. */
export const sessionOf = (operator: Client, { session: id }: SessionRecord): Promise<Session | undefined> =>
  operator.call("session.get", { id }).catch((error: unknown) => {
    if (error instanceof ToolwardError && error.kind === "not_found") return undefined;
    throw error;
  });

/** Also looks at records that are in use, since the revoked session's command may still be running. */
export async function assertNotLockedOut(
  operator: Client,
  records: SessionRecords,
  settings: string,
): Promise<void> {
  for (const record of records.all()) {
    if (record.settings !== settings || !(await sessionOf(operator, record))?.locked_out) continue;
    throw new Error(
      `The operator has revoked this client's session in this folder, so it gets no other. To let it work here again: toolward session readmit ${record.session}`,
    );
  }
}
