import { Copy } from "lucide-preact";
import { say, sayError } from "../actions.ts";
import { client } from "../live.ts";
import { ofType, useQuery } from "../query.ts";

const COMMAND = "toolward wrap --max-cost 5 -- claude";
const WITHOUT_KEY = "toolward wrap -- sh -c 'echo hello > hello.txt'";

const copy = (): Promise<void> =>
  navigator.clipboard.writeText(COMMAND).then(
    () => say("The command is copied."),
    () => sayError("The browser did not allow that. Select the command, and copy it."),
  );

/** How to bring the first agent. It shows nothing once the daemon has had a session. */
export function FirstAgent() {
  const { value } = useQuery(() => client.call("session.list", { limit: 1 }), [], {
    on: ofType("session.created"),
  });
  if (value?.sessions.length !== 0) return null;
  return (
    <section class="card first-agent">
      <h2>Bring your first agent</h2>
      <p class="muted">
        Run this in your project's folder, with <code>ANTHROPIC_API_KEY</code> set:
      </p>
      <div class="first-command">
        <code>{COMMAND}</code>
        <button type="button" class="icon" title="Copy the command" onClick={copy}>
          <Copy size={15} />
        </button>
      </div>
      <p class="muted">
        Claude Code starts in a jail and may spend $5. Its changes wait here until you apply them.{" "}
        <code>codex</code> and <code>gemini</code> work the same way.
      </p>
      <p class="muted">
        To try it without a key: <code class="trial-command">{WITHOUT_KEY}</code>
      </p>
    </section>
  );
}
