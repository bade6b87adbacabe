// Conversion between text and UTF-8 puts U+FFFD in place of whatever it cannot convert, and says nothing.

/** The mark for a result whose texts were decoded from bytes that need not be UTF-8. */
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
