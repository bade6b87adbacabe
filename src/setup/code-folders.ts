import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import { expandKnown } from "../../runtime/mcp-servers/variables.ts";
import { foldersAbove, isWithin } from "../../sandbox/files/tree/paths.ts";
import type { ServerEntry } from "./config-file.ts";

const PROJECT_FILES = ["package.json", "pyproject.toml"];

/**
 * The folders that a server needs to read its own code, which the jail would hide. For each script in its
 * command that is outside its project, that is the script's node_modules, else its package, else its folder.
 */
export function codeFolders({ command, args = [], cwd = "", project }: ServerEntry): string[] {
  const scripts = [command, ...args]
    .map((word) => expandKnown(`${word}`))
    .map((word) => (isAbsolute(word) ? word : join(expandKnown(cwd), word)))
    .filter((path) => isAbsolute(path) && /\.([cm]?[jt]s|py)$/.test(path) && existsSync(path))
    .filter((path) => !(project && isWithin(project, path)));
  const folders = scripts.map((script) => {
    const above = foldersAbove(script).filter((folder) => !isWithin(folder, homedir()));
    const packages = above.find((folder) => basename(folder) === "node_modules");
    const own = above.findLast((folder) => PROJECT_FILES.some((file) => existsSync(join(folder, file))));
    return packages ?? own ?? above.at(-1) ?? script;
  });
  return [...new Set(folders)];
}
