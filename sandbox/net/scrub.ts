// Takes secrets out of what a server sends back.

export interface NamedValue {
  name: string;
  /** The secret itself, which is always printable ASCII. */
  value: string;
}

/** Shorter pieces of base64 are not scrubbed, since they would also match unrelated text. */
const SHORTEST_FRAGMENT = 8;
const PREFIX_CHARS = 4;
const ENTITIES: Record<string, string> = { "&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos" };

/** The forms in which a secret may come back: plain, hex and base64. */
function encodings(value: string): Set<string> {
  const bytes = Buffer.from(value);
  const found = new Set([value, bytes.toString("hex")]);
  for (const alphabet of ["base64", "base64url"] as const) {
    found.add(bytes.toString(alphabet).replace(/=+$/, ""));
    // Inside longer base64, the secret can start at any of three
    // offsets, and only its middle is the same each time.
    for (const shift of [0, 1, 2]) {
      const shifted = Buffer.concat([Buffer.alloc(shift), bytes]);
      const middle = shifted
        .toString(alphabet)
        .slice(Math.ceil((shift * 4) / 3), Math.floor((shifted.length * 4) / 3));
      if (middle.length >= SHORTEST_FRAGMENT) found.add(middle);
    }
  }
  return found;
}

/** The ways in which URLs, JSON and HTML write a character, in lower case. */
function spell(character: string): string[] {
  const code = character.charCodeAt(0);
  const hex = code.toString(16);
  const escapes = [`%${hex}`, `%25${hex}`, `\\u00${hex}`, `\\\\u00${hex}`, `\\x${hex}`];
  const forms = [character.toLowerCase(), ...escapes, `&#${code};`, `&#0${code};`, `&#x${hex};`];
  if (/\W/.test(character)) forms.push(`\\${character}`, `\\\\\\${character}`);
  if (character === " ") forms.push("+");
  if (character === "\\") forms.push("/");
  if (ENTITIES[character]) forms.push(`&${ENTITIES[character]};`);
  return forms;
}

const SPELLINGS = Array.from({ length: 128 }, (_, code) => spell(String.fromCharCode(code)));
const literal = (text: string): string => text.replace(/\W/g, "\\$&");

/** Where the longest match from `start` ends. It tries all spellings side by side, so it never backtracks. */
function matchEnd(text: string, start: number, needle: string[][]): number | undefined {
  let ends = [start];
  for (const forms of needle) {
    const next: number[] = [];
    for (const at of ends) {
      for (const form of forms) {
        if (text.startsWith(form, at) && !next.includes(at + form.length)) next.push(at + form.length);
      }
    }
    if (next.length === 0) return undefined;
    ends = next;
  }
  return Math.max(...ends);
}

function* matches(text: string, encoded: string): Generator<[start: number, end: number]> {
  const needle = [...encoded].map((character) => SPELLINGS[character.charCodeAt(0)] ?? [character]);
  const groups = needle.slice(0, PREFIX_CHARS).map((forms) => `(?:${forms.map(literal).join("|")})`);
  const prefix = new RegExp(groups.join(""), "g");
  for (let found = prefix.exec(text); found; found = prefix.exec(text)) {
    const end = matchEnd(text, found.index, needle);
    if (end !== undefined) yield [found.index, end];
    prefix.lastIndex = end ?? found.index + 1;
  }
}

export const markOf = (name: string): string => `[secret:${name}]`;

/** Replaces each secret with `[secret:NAME]`. Case is ignored, since host and header names get lower-cased. */
export function scrub(text: string, secrets: NamedValue[]): string {
  if (secrets.length === 0) return text;
  // İ is the one letter whose lower case is longer, which would shift every position after it.
  const lower = text.replaceAll("İ", "?").toLowerCase();
  const spans = secrets.flatMap(({ name, value }) =>
    [...encodings(value)].flatMap((encoded) =>
      Array.from(matches(lower, encoded), ([start, end]) => ({ start, end, name })),
    ),
  );
  let clean = "";
  let done = 0;
  for (const { start, end, name } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= done) clean += text.slice(done, start) + markOf(name);
    done = Math.max(done, end);
  }
  return clean + text.slice(done);
}

/** Scrubs binary data, and leaves every byte that is not part of a secret unchanged. */
export function scrubBytes(bytes: Buffer, secrets: NamedValue[]): Buffer {
  return secrets.length === 0 ? bytes : Buffer.from(scrub(bytes.toString("latin1"), secrets), "latin1");
}

/** Scrubs a secret's plain form from a stream. It holds back only an end of a chunk with which the secret begins. */
export class StreamScrubber {
  readonly #secret: NamedValue;
  #held: Buffer = Buffer.alloc(0);

  constructor(secret: NamedValue) {
    this.#secret = secret;
  }

  push(chunk: Buffer): Buffer {
    const { value } = this.#secret;
    const joined = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    const clean = joined.includes(value) ? scrubBytes(joined, [this.#secret]) : joined;
    let end = clean.toString("latin1", Math.max(0, clean.length - value.length + 1));
    while (!value.startsWith(end)) end = end.slice(1);
    this.#held = Buffer.from(end, "latin1");
    return clean.subarray(0, clean.length - end.length);
  }

  /** What is still held back when the stream ends. */
  get rest(): Buffer {
    return this.#held;
  }
}
