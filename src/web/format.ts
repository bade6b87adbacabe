export { formatUsd as money } from "../../runtime/base/money.ts";
export { counted, withCommas as number } from "../text/counted.ts";

export const words = (name: string): string => name.replaceAll("_", " ");

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const dayOf = (time: number): string => DAY.format(time);
export const timeOfDay = (time: number): string => new Date(time).toTimeString().slice(0, 5);

/** The time of day, after the date if that is not today's. */
export function clock(iso: string): string {
  const date = new Date(iso);
  const isToday = date.toDateString() === new Date().toDateString();
  return `${isToday ? "" : `${DAY.format(date)} `}${CLOCK.format(date)}`;
}

export function duration(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (minutes === 0) return `${(ms / 1000).toFixed(1)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const hoursAgo = (hours: number): string => new Date(Date.now() - hours * 3_600_000).toISOString();
