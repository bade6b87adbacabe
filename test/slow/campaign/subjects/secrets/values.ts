// The values of the campaign's secrets. All begin alike, so that one search finds any of them.
import { hash } from "node:crypto";

/** Its length is a multiple of three, so that its base64 begins that of each value. */
const PREFIX = "campaignkey-";

export const VALUE = `${PREFIX}[0-9a-f]{16}`;

export const newValue = (random) => PREFIX + hash("sha1", random.tag()).slice(0, 16);

/** The forms in which the servers send a value back. */
export const formsOf = (text) => ["utf8", "base64", "hex"].map((form) => Buffer.from(text).toString(form));

export const BEGINNINGS = formsOf(PREFIX);

export const holdsValue = (text) => BEGINNINGS.some((beginning) => text.includes(beginning));
