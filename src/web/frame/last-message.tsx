import { X } from "lucide-preact";
import { message, say } from "../actions.ts";
import { Line } from "../parts/text.tsx";

/** Its place is in the frame around the view, where it cannot lie over one of the view's buttons. */
export function LastMessage() {
  const shown = message.value;
  return (
    <div class="messages" role="status">
      {shown && (
        <p class={`message ${shown.isError ? "bad" : "info"}`}>
          <Line text={shown.text} />
          <button type="button" class="icon" title="Dismiss" onClick={() => say(undefined)}>
            <X size={14} />
          </button>
        </p>
      )}
    </div>
  );
}
