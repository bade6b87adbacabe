// The wording of notices, shared by the webhook and the browser's notifications.
import { NOTICE_TITLES } from "../../runtime/protocol/events.ts";
import type { EventView } from "../../runtime/protocol/shapes.ts";
import { visibleLine } from "./visible.ts";

const BODY_CHARS = 500;

export function noticeOf({ type, reason = "", context }: EventView): { title: string; body: string } {
  const tool = typeof context.tool === "string" ? `${context.tool}: ` : "";
  return { title: NOTICE_TITLES[type] ?? type, body: visibleLine((tool + reason).slice(0, BODY_CHARS)) };
}
