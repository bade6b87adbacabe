// Plain JavaScript, because src/launcher needs it before anything is built.
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/**
 * The folder for downloads that can be fetched again.
 * Jails read it, so it is not in the hidden Toolward home.
 */
export const cacheFolder = (name = "") =>
  resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "toolward", name);
