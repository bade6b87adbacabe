import type { Duplex } from "node:stream";

/** Copies each stream into the other until both have ended. Neither is read faster than the other is written. */
export function splice(one: Duplex, other: Duplex): void {
  copy(one, other);
  copy(other, one);
}

function copy(from: Duplex, to: Duplex): void {
  // After an orderly end, what is still on its way is delivered first.
  const close = (): void => void (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
  if (from.destroyed) close();
  else
    from
      .on("error", () => {})
      .on("close", close)
      .pipe(to);
}
