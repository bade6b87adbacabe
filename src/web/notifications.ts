import { signal } from "@preact/signals";
import { NOTICE_TYPES } from "../../runtime/protocol/events.ts";
import type { EventView } from "../../runtime/protocol/shapes.ts";
import { noticeOf } from "../text/notices.ts";
import { sayError } from "./actions.ts";
import { hrefOf } from "./address.ts";
import { onEvents } from "./live.ts";

const KEY = "toolward.notify";
const isGranted = (): boolean => globalThis.Notification?.permission === "granted";

export const isNotifying = signal(isGranted() && localStorage.getItem(KEY) === "true");

export async function toggleNotifications(): Promise<void> {
  const isWanted = !isNotifying.value;
  if (isWanted) await globalThis.Notification?.requestPermission();
  isNotifying.value = isWanted && isGranted();
  localStorage.setItem(KEY, `${isNotifying.value}`);
  if (isWanted && !isGranted()) sayError("The browser does not allow notifications from this page.");
}

/** The view in which the user can act on an event. */
function viewOf({ type, session, plan, context }: EventView): string {
  if (type === "approval.requested") return hrefOf("inbox", { approval: String(context.approval) });
  if (type === "job.unknown") return hrefOf("inbox");
  if (type.startsWith("plan.") && plan) return hrefOf(`plans/${plan}`);
  return hrefOf(session ? `sessions/${session}` : "overview");
}

export function notifyWhileAway(): void {
  onEvents((events) => {
    if (!isNotifying.value || document.hasFocus()) return;
    for (const type of NOTICE_TYPES) {
      const event = events.findLast((it) => it.type === type);
      if (!event) continue;
      const { title, body } = noticeOf(event);
      // The tag makes a notification replace the last one of its type, across all tabs.
      const options = { body, tag: type, renotify: true, icon: "/icon.svg" };
      new Notification(title, options).onclick = () => {
        focus();
        location.hash = viewOf(event);
      };
    }
  });
}
