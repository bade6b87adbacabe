export const OUT_OF_RESOURCES =
  "the daemon's user has run out of processes (ulimit -u) or open files (ulimit -n)";

/** Whether this is the error of a program that could not be started for that reason. */
export const isOutOfResources = (error: unknown): boolean =>
  ["EAGAIN", "EMFILE", "ENFILE"].includes((error as NodeJS.ErrnoException).code ?? "");

/** Starts a program, and words such an error plainly. */
export function startOrExplain<Started>(start: () => Started): Started {
  try {
    return start();
  } catch (error) {
    throw isOutOfResources(error) ? notStarted() : error;
  }
}

export const notStarted = (): Error => new Error(`The program could not be started: ${OUT_OF_RESOURCES}.`);
