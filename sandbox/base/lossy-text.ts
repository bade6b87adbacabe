// Converting between text and UTF-8 silently puts U+FFFD in place of what cannot be converted. These
// functions make that loss visible.

/** Gives `{ lossy: true }`, to spread into a result, if any of the texts holds U+FFFD. */
export function lossyMark(...texts: string[]): { lossy?: true } {
  return texts.some((text) => text.includes("\ufffd")) ? { lossy: true } : {};
}

/** Returns the text, or throws if UTF-8 cannot hold it. */
export function wellFormed(text: string): string {
  if (text.isWellFormed()) return text;
  const index = text.search(/\p{Surrogate}/u);
  const code = text.charCodeAt(index).toString(16).toUpperCase();
  const line = text.slice(0, index).split("\n").length;
  const message = `UTF-8 cannot hold half of a surrogate pair (U+${code}, line ${line}). Nothing was written.`;
  throw Object.assign(new Error(message), { code: "EILSEQ" });
}
