// A daemon's start costs more than most tests do, so the tests of one file may use a daemon one after another.
import { hash } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll } from "vitest";
import { SCRATCH_PREFIX, scratch, writeFiles } from "./system.ts";

const MOST_WAITING = 2;

/** The daemons that wait for their next test, the longest waiting first. */
const waiting = [];
/** Set only in a file that shares daemons. */
let sharedFolder = "";

/**
 * From here on, `startDaemon` gives a test the daemon of an earlier test that had the same options. It is still
 * checked for leaks after each test, which revokes all sessions, and `events()` leaves out those of earlier tests.
 * A test that looks at other traces of the whole daemon, such as its spend or its home, asks for a `fresh` one.
 */
export function shareDaemons() {
  beforeAll(() => {
    sharedFolder = realpathSync(mkdtempSync(join(tmpdir(), "toolward-shared-")));
    return () =>
      Promise.all(waiting.splice(0).map(retire)).finally(() =>
        rmSync(sharedFolder, { recursive: true, force: true }),
      );
  });
}

/** Settings that name a test's own folder are of no use once it is gone. */
export const canShare = (settings) => sharedFolder !== "" && !settings.includes(SCRATCH_PREFIX);

export function takeShared(settings) {
  const index = waiting.findIndex((it) => it.settings === settings);
  return index < 0 ? undefined : waiting.splice(index, 1)[0].daemon;
}

export async function keepShared(settings, daemon) {
  if (waiting.push({ settings, daemon }) > MOST_WAITING) await retire(waiting.shift());
}

async function retire({ daemon }) {
  await daemon.resume();
  await daemon.finish();
}

/** A new folder that lasts until the file's tests have ended. */
export const sharedScratch = () => mkdtempSync(join(sharedFolder, "folder-"));

/** As `scratch`, but where daemons are shared, equal files are written to the same path in every test. */
export function sameScratch(files) {
  if (!sharedFolder) return scratch(files);
  const folder = join(sharedFolder, hash("sha1", JSON.stringify(files)).slice(0, 8));
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  writeFiles(folder, files);
  return folder;
}
