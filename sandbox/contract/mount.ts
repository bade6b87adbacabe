/**
 * How the workspace is shown to a program: as a plain `folder`, or as an overlay. `at` is its path in a jail.
 */
export type Mount =
  | { at: string; folder: string; writable: boolean }
  /** `layers` are listed from the bottom up. Without `writes`, the overlay is read-only. */
  | { at: string; layers: string[]; writes?: { upper: string; work: string } };
