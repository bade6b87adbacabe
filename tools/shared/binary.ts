const SNIFF_BYTES = 8000;

/** Tells binary data from text as git does: by a NUL byte near the start. */
export const looksBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, SNIFF_BYTES).includes(0);

/** A function call takes a limited number of arguments. */
const CHUNK_BYTES = 8192;

/** One character for each byte. */
export function asCharacters(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES)
    text += String.fromCharCode(...bytes.subarray(at, at + CHUNK_BYTES));
  return text;
}
