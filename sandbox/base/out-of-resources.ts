export const OUT_OF_RESOURCES =
  "the daemon's user has run out of processes (ulimit -u) or open files (ulimit -n)";

/** Whether an error says that the daemon's user has run out of processes or open files. */
export const isOutOfResources = (error: unknown): boolean =>
  ["EAGAIN", "EMFILE", "ENFILE"].includes((error as NodeJS.ErrnoException).code ?? "");

/** Calls `start`, and replaces an error such as EAGAIN with one that names the exhausted limit. */
export function startOrExplain<Started>(start: () => Started): Started {
  try {
    return start();
  } catch (error) {
    throw isOutOfResources(error) ? notStarted() : error;
  }
}

export const notStarted = (): Error => new Error(`The program could not be started: ${OUT_OF_RESOURCES}.`);
