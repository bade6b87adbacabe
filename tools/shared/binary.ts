const SNIFF_BYTES = 8000;

/** Tells binary data from text as git does: by a NUL byte near the start. */
export const looksBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, SNIFF_BYTES).includes(0);
