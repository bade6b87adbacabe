/** `toISOString` is slow, and each call needs several times that nearly always lie in one second. */
let latest = { second: Number.NaN, text: "" };

export function isoTime(ms: number): string {
  const whole_ms = Math.trunc(ms);
  const second = Math.floor(whole_ms / 1000);
  if (second !== latest.second)
    latest = { second, text: new Date(ms).toISOString().slice(0, -"000Z".length) };
  return `${latest.text}${String(whole_ms - second * 1000).padStart(3, "0")}Z`;
}

/** The time on the machine's own clock, as YYYY-MM-DD HH:MM:SS. */
export const localTimeText = (date: Date): string =>
  isoTime(+date - date.getTimezoneOffset() * 60_000)
    .slice(0, 19)
    .replace("T", " ");

export const MINUTE_MS = 60_000;

export const startOfMinute = (ms: number): number => Math.floor(ms / MINUTE_MS) * MINUTE_MS;
