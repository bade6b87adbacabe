import type { JailSettings, JailSpec } from "../launcher.ts";

/** Where a jail's programs find their HOME. It is a folder of the plan's own, and never the user's. */
export const JAIL_HOME = "/tmp/home";

/**
 * Holds what Toolward itself brings into a jail. No mount point can be made in a folder of the machine's, and the
 * config may show any of those.
 */
export const OWN_FOLDER = "/.jail";

/** A file or folder of the machine that a jail shows. None may be shown in or below `JAIL_HOME`. */
export interface ShownPath {
  at: string;
  /** Where it lies on the machine, if not at `at`. Null shows an empty folder, to hide a part of another path. */
  source?: string | null;
  /** Nothing else may be shown below a writable folder, since a program could redirect it with a link. */
  writable?: boolean;
  /**
   * A folder that goes with the workspace: a program sees it only if it sees that, and writes in it only if it may
   * write there. It is never emptied to free space.
   */
  withWorkspace?: boolean;
}

/** What a jail holds besides the workspace. */
export interface JailContents {
  paths: ShownPath[];
  /** Symbolic links, by their absolute paths. */
  links: Record<string, string>;
  env: Record<string, string>;
  /** What a new HOME starts with, by relative paths. Programs may change these, and their changes last. */
  home_files: Record<string, string>;
  home_links: Record<string, string>;
}

export interface ContentsRequest extends Pick<JailSpec, "workspace" | "hidden" | "command"> {
  settings: JailSettings;
  /** A folder for the source's own files, which lasts as long as the plan. It may not exist yet, and no jail sees it. */
  folder: string;
}

/** Gives one part of a jail's contents. It is asked each time that the jail starts, while nothing runs in it. */
export type ContentsSource = (request: ContentsRequest) => Promise<Partial<JailContents>>;
