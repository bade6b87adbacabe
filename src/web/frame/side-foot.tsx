import { Bell, BellOff, LogOut } from "lucide-preact";
import { connection, signOut } from "../live.ts";
import { isNotifying, toggleNotifications } from "../notifications.ts";

const STATES: Record<string, string> = { online: "Live", offline: "Offline", silent: "Not answering" };

export function SideFoot() {
  const { state } = connection.value;
  return (
    <div class="side-foot">
      <span class={`state ${state === "online" ? "good" : "bad"}`}>{STATES[state]}</span>
      <button
        type="button"
        class="icon"
        title="Notify me while I am away"
        aria-pressed={isNotifying.value}
        onClick={toggleNotifications}
      >
        {isNotifying.value ? <Bell size={16} /> : <BellOff size={16} />}
      </button>
      <SignOut />
    </div>
  );
}

/** On a phone it comes back from under a dismissed message, so the second tap of two must not reach it. */
const SignOut = () => (
  <button type="button" class="icon" title="Sign out" onClick={({ detail }) => detail < 2 && signOut()}>
    <LogOut size={16} />
  </button>
);
