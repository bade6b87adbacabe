import { realPathOf } from "../../sandbox/process/contents/machine-files.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import { expandKnown } from "./variables.ts";

/** The real path of the folder for whose sessions a server exists. Undefined if it is for all. */
export function projectFolderOf({ project }: ServerConfig): string | undefined {
  const path = project && expandKnown(project);
  return path?.startsWith("/") ? realPathOf(path) : path;
}
