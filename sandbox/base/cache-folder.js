// Plain JavaScript, because the launcher needs it before anything is built.
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where things that can be had again are kept. It is outside the home, which no jail may see. */
export const cacheFolder = (name = "") =>
  resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "toolward", name);
