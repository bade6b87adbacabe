// A workspace's git repository, as further entries of its model: the files of each branch, and the rest as one hash.
import { execFile, execFileSync } from "node:child_process";
import { promisify } from "node:util";
import { isFolder } from "./trees.ts";

const GIT = "git -c user.name=test -c user.email=test@example.com -c gc.auto=0 -c maintenance.auto=false";
const NEW_BRANCHES = "$(git for-each-ref --format='%(refname:short)' | grep -vx main)";

export const COMMIT = `git add -A && ${GIT} commit -q --allow-empty -m work`;
export const GIT_FOLDERS = [".git/refs/heads", ".git/refs/heads/toolward", ".git/objects/pack"];

/** Makes the repository if there is none, and leaves it with one branch that holds the working files. */
export function commitWorkspace(workspace) {
  const script = `git init -q -b main; for it in ${NEW_BRANCHES}; do git branch -qD $it; done; ${COMMIT}`;
  return promisify(execFile)("sh", ["-ec", script], { cwd: workspace });
}

/** The entries of a branch that holds the files of `tree`. */
export function branchOf(name, tree) {
  const files = Object.entries(tree).filter(([, entry]) => !isFolder(entry));
  return Object.fromEntries([
    [`branch ${name}`, "there"],
    ...files.map(([path, entry]) => [`branch ${name}:${path}`, entry.split(" ")[2]]),
  ]);
}

export function readRepository(workspace) {
  const script = `echo "main, HEAD and index:$({ git rev-parse main; cat .git/HEAD .git/index; } | cksum)"
    for it in ${NEW_BRANCHES}; do echo "branch $it:there"; git grep '' $it -- | sed 's/^/branch /'; done`;
  const lines = execFileSync("sh", ["-c", script], { cwd: workspace, encoding: "utf8" });
  return Object.fromEntries([...lines.matchAll(/^(.*):(.*)$/gm)].map(([, key, value]) => [key, value]));
}
