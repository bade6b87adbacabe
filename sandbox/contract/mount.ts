/** How a program sees the workspace, which is always `at` its own path in a jail. */
export type Mount =
  | { at: string; folder: string; writable: boolean }
  /** `layers` go from the bottom up. Without `writes` it is read-only. */
  | { at: string; layers: string[]; writes?: { upper: string; work: string } };
