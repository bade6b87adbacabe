import { hash, randomBytes, randomInt } from "node:crypto";

/** No i, l, o or u, which people mistake for other characters. */
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

const randomText = (length: number): string => Array.from({ length }, () => ALPHABET[randomInt(32)]).join("");

export const newId = (kind: "ses" | "pln" | "apr" | "prc" | "chk" | "grt"): string =>
  `${kind}_${randomText(12)}`;

export const newToken = (): string => `tw_${randomBytes(32).toString("base64url")}`;

export const sha256 = (text: string): string => hash("sha256", text);
