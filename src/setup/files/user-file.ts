// Changes a file that belongs to the user, so that its encoding, its mode and a link to it all last.

import { randomUUID } from "node:crypto";
import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { RequestError } from "../../../runtime/base/errors.ts";
import { readText } from "../../../runtime/config/document.ts";
import { withWriterLock } from "../../../runtime/store/engine/wait-for-lock.ts";
import type { Home } from "../../home.ts";

const SAVE_TRIES = 100;

const bytesOf = (file: string): Buffer => (existsSync(file) ? readFileSync(file) : Buffer.alloc(0));

function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

/** The text with its own line breaks. It is empty if there is no such file. */
export function editableText(file: string): string {
  // This refuses what is too large or unreadable.
  if (existsSync(file)) readText(file);
  const bytes = bytesOf(file);
  const text = legacyHookDecode(bytes);
  if (encodeLike(bytes, text).equals(bytes)) return text;
  const line = text.slice(0, text.indexOf("\ufffd")).split("\n").length;
  throw new RequestError("invalid_params", `${file}:${line}: not UTF-8. Save it as UTF-8 first.`);
}

/** Where links lead, even if nothing is there yet. */
export function targetOf(file: string): string {
  if (statSync(file, { throwIfNoEntry: false })) return realpathSync(file);
  if (!lstatSync(file, { throwIfNoEntry: false })) return file;
  return targetOf(resolve(realpathSync(dirname(file)), readlinkSync(file)));
}

/** False if the file is no longer `before`: an editor or a client, which take no lock, has saved it. */
function replace(file: string, before: Buffer, after: Buffer, newMode: number): boolean {
  const old = statSync(file, { throwIfNoEntry: false });
  const temporary = join(dirname(file), `.toolward-${randomUUID()}`);
  try {
    if (old) accessSync(file, constants.W_OK);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(temporary, after, { mode: old ? 0o600 : newMode, flag: "wx", flush: true });
    if (old && process.getuid?.() === 0) chownSync(temporary, old.uid, old.gid);
    if (old) chmodSync(temporary, old.mode);
    if (!bytesOf(file).equals(before)) return false;
    renameSync(temporary, file);
    return true;
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw new Error(`${file} cannot be written (${code}), and is as it was.`, { cause });
  } finally {
    if (existsSync(temporary)) rmSync(temporary);
  }
}

/** Changes the file's text, while no other command of this home does. `edit` may be called more than once. */
export async function updateFile(
  home: Home,
  file: string,
  edit: (text: string) => string,
  newMode = 0o666,
): Promise<void> {
  mkdirSync(home.path, { recursive: true, mode: 0o700 });
  const busy = `${file} is being changed by another program. Try again.`;
  await withWriterLock(join(home.path, "settings.lock"), busy, () => {
    for (let tries = 0; tries < SAVE_TRIES; tries++) {
      const before = bytesOf(file);
      const after = encodeLike(before, edit(editableText(file)));
      if (after.equals(before) || replace(targetOf(file), before, after, newMode)) return;
    }
    throw new Error(busy);
  });
}
