/** Control, format (direction, zero width) and other characters that draw nothing, move the cursor or pass for a space. */
const INVISIBLE = /(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Uses JSON's escape, so that escaped JSON stays valid and means the same. */
const escaped = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Escapes the characters with which text from an agent or a tool could hide or disguise something. */
export function visibleText(text: string): string {
  return text.replace(INVISIBLE, (character) =>
    character === "\n" || character === "\t" ? character : escaped(character),
  );
}

/** Like `visibleText`, but also escapes line breaks and tabs, so that the text cannot fake another row. */
export function visibleLine(text: string): string {
  return visibleText(text).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
}

/** Programs lay out screens with these characters, and escapes for them would break every row. */
export const withPlainSpaces = (text: string): string =>
  text.replace(/[\p{Zs}\u2800]/gu, " ").replace(/\ufe0e|\ufe0f|\u200d/g, "");
