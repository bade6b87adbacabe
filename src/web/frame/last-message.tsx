import { X } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { message, say } from "../actions.ts";
import { address } from "../address.ts";
import { Line } from "../parts/text.tsx";

/** Its place is in the frame around the view, where it cannot lie over one of the view's buttons. */
export function LastMessage() {
  const shown = message.value;
  // In another view, a failure would seem to be about something else.
  useLayoutEffect(() => {
    if (message.peek()?.isError) say(undefined);
  }, [address.value.path.join("/")]);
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
