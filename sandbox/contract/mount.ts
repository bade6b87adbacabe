/** How a program sees the workspace, which is always `at` its own path in a jail. */
export type Mount =
  | { at: string; folder: string; writable: boolean }
  /** `layers` go from the bottom up. Without `writes` it is read-only. */
  | { at: string; layers: string[]; writes?: { upper: string; work: string } };

export function mountArgs(mount: Mount): string[] {
  if ("folder" in mount) return [mount.writable ? "--bind" : "--ro-bind", mount.folder, mount.at];
  const { at, layers, writes } = mount;
  const sources = layers.flatMap((layer) => ["--overlay-src", layer]);
  return [...sources, ...(writes ? ["--overlay", writes.upper, writes.work, at] : ["--ro-overlay", at])];
}
