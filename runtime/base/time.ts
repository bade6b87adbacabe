let second = { start_ms: Number.NaN, prefix: "" };

/** `Date#toISOString`, at a fraction of its cost: every call needs several, nearly all within one second. */
export function isoTime(ms: number): string {
  const millis = ms % 1000;
  if (ms - millis !== second.start_ms)
    second = { start_ms: ms - millis, prefix: new Date(ms).toISOString().slice(0, -4) };
  return `${second.prefix}${String(millis).padStart(3, "0")}Z`;
}
