import { signal } from "@preact/signals";
import { NOTICE_TYPES } from "../../runtime/protocol/events.ts";
import { noticeOf } from "../text/notices.ts";
import { sayError } from "./actions.ts";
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
        location.hash = /^(approval|job)\./.test(type) ? "/inbox" : "/overview";
      };
    }
  });
}
