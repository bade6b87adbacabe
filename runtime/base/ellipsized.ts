/** At most `chars` long, ending in "…" if it was cut. It never ends in half a character. */
export const ellipsized = (text: string, chars: number): string =>
  text.length > chars ? `${text.slice(0, chars - 1).replace(/\p{Cs}$/u, "")}…` : text;
