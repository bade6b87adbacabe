import { useState } from "preact/hooks";
import { messageOf } from "../../../../runtime/base/errors.ts";
import type { Result } from "../../../../runtime/protocol/methods.ts";
import { counted, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Facts } from "../../parts/basics.tsx";

export type AuditHead = Result<"status">["audit"];

/** Shows the audit chain's head. Verifying reads the whole log, so it is done only on request. */
export function Chain({ head }: { head: AuditHead | undefined }) {
  const [verdict, setVerdict] = useState({ tone: "", text: "Not checked yet" });
  const CHECKING = "Checking…";
  async function verify(): Promise<void> {
    setVerdict({ tone: "", text: CHECKING });
    try {
      const { problem, events } = await client.call("audit.verify", { head: head?.hash });
      const text = problem ? `Broken: ${problem.message}` : `Intact: ${counted(events, "event")} verified`;
      setVerdict({ tone: problem ? "bad" : "good", text });
    } catch (error) {
      setVerdict({ tone: "warn", text: messageOf(error) });
    }
  }
  return (
    <div class="card padded row">
      <Facts
        of={{
          Chain: (
            <span class={`state ${verdict.tone}`} role="status">
              {verdict.text}
            </span>
          ),
          Events: head && number(head.seq),
          Head: head && <code>{head.hash}</code>,
        }}
      />
      <button type="button" disabled={verdict.text === CHECKING} onClick={verify}>
        Verify chain
      </button>
    </div>
  );
}
