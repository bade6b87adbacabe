/** The start of a text, without half of a character at its end. */
export const firstChars = (text: string, chars: number): string =>
  text.slice(0, chars).replace(/\p{Cs}$/u, "");

/** At most `chars` long, ending in "…" if it was cut. It never ends in half a character. */
export const ellipsized = (text: string, chars: number): string =>
  text.length > chars ? `${firstChars(text, chars - 1)}…` : text;
