import { closeSync, openSync, readdirSync, readFileSync } from "node:fs";

/** `O_CLOEXEC` of Linux, which `fs.constants` lacks. */
const CLOSE_ON_EXEC = 0o2000000;

/**
 * Closes the descriptors that this process inherited and that its children would inherit too, since an
 * open file is a way out of a jail. Node marks only its own and the first few as closed on exec. On macOS it
 * starts children with no descriptors but those that it names.
 *
 * It must run before `node:tls` or `node:dns` is loaded. Their libraries open files without that mark, one of
 * them on another thread, and those would be closed too.
 */
export function closeInheritedDescriptors() {
  if (process.platform !== "linux") return;
  for (const fd of readdirSync("/proc/self/fd").map(Number)) {
    if (fd > 2 && isPassedOn(fd)) replaceWithNull(fd);
  }
}

/**
 * Keeps the number taken. It may be one that a profiler in this process goes on writing to, and the database
 * could be the next to get it. Node has no `dup2`, but each new descriptor gets the lowest free number.
 * @param {number} fd
 */
function replaceWithNull(fd) {
  closeSync(fd);
  const lower = [];
  for (let next = openSync("/dev/null", "r+"); next < fd; next = openSync("/dev/null", "r+"))
    lower.push(next);
  for (const it of lower) closeSync(it);
}

/** @param {number} fd */
function isPassedOn(fd) {
  try {
    const [, flags = ""] = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "latin1")) ?? [];
    return (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
  } catch (error) {
    // The list includes the descriptor that was used to read it, which is closed by now.
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") return false;
    throw error;
  }
}
