// What is worth telling someone who is away, and in what words: for the webhook and for the browser.
import { EVENTS, type EventType } from "../../runtime/protocol/events.ts";
import type { EventView } from "../../runtime/protocol/shapes.ts";
import { visibleLine } from "./visible.ts";

const BODY_CHARS = 500;

export function noticeOf({ type, reason = "", context }: EventView): { title: string; body: string } {
  const tool = typeof context.tool === "string" ? `${context.tool}: ` : "";
  return {
    title: EVENTS[type as EventType]?.notice ?? type,
    body: visibleLine((tool + reason).slice(0, BODY_CHARS)),
  };
}
