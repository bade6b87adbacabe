const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/**
 * Parses a span back from now, such as `12h`, or a date and optional time, local unless it names a zone.
 * The command line and the page both use it, and so refuse the same texts in the same words.
 */
export function parsePastTime(text: string): string {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(text) ?? [];
  const [, day = "", time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d.*))?$/.exec(text) ?? [];
  // JavaScript would take February 30 for a day in March.
  const isRealDay = new Date(day).toJSON()?.startsWith(day);
  const ms = amount
    ? Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0)
    : Date.parse(isRealDay ? `${day}T${time}` : "");
  if (Number.isNaN(ms))
    throw new Error("Give a span such as 12h, 30d or 8w, or a time such as 2026-03-01T18:00.");
  if (ms > Date.now()) throw new Error("That is in the future.");
  return new Date(Math.max(0, ms)).toISOString();
}
