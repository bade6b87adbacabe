/** How the workspace is shown to a program: the files of `folder` appear `at` the workspace's own path. */
export interface Mount {
  at: string;
  folder: string;
  writable: boolean;
}

/** An overlay that is mounted for one plan's programs. The rest of the machine does not see it. */
export interface Overlay {
  /** Where it is mounted, for a `Mount`. */
  readonly folder: string;
  /** The path by which the daemon reaches that folder. */
  readonly path: string;
  readonly isMounted: boolean;
  /** Makes it show the changes that were made beneath it, except to paths that a program has open. */
  refresh(): Promise<void>;
  unmount(): Promise<void>;
}

export interface OverlayHost {
  /** Lays the folder `upper` inside `folder` over the workspace. The overlay keeps its other files in `folder` too. */
  mountOverlay(workspace: string, folder: string): Promise<Overlay>;
}
