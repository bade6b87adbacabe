export const isoTime = (ms: number): string => new Date(ms).toISOString();

/** The time on the machine's own clock, as YYYY-MM-DD HH:MM:SS. */
export const localTimeText = (date: Date): string =>
  isoTime(+date - date.getTimezoneOffset() * 60_000)
    .slice(0, 19)
    .replace("T", " ");

export const MINUTE_MS = 60_000;

export const startOfMinute = (ms: number): number => Math.floor(ms / MINUTE_MS) * MINUTE_MS;
