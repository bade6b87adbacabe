// A model of a folder: each path with `TYPE MODE CONTENT`, such as "f 644 text", "d 755 " or "l 777 target".
import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

export const NAMES = ["a", "b", "c", "d", "e"];
const DEEPEST = 3;

export const isFolder = (entry) => entry?.startsWith("d");
const depthOf = (path) => (path === "" ? 0 : path.split("/").length);
export const childOf = (folder, name) => (folder === "" ? name : `${folder}/${name}`);
export const isWithin = (folder, path) => `${path}/`.startsWith(`${folder}/`);
/** A file that its owner may not read. */
export const isUnreadable = (entry) => /^f (200|0) /.test(entry);
/** Whether a path is one of the temporary files that an apply or an undo puts beside the user's. */
export const isTemporary = (path) => path.includes(".toolward-");

export const foldersOf = (tree) => ["", ...Object.keys(tree).filter((path) => isFolder(tree[path]))];

/**
 * The tree after `edits`. Each is a path with its new entry, or with null to remove it and all that it holds.
 */
export function edited(tree, edits) {
  const next = { ...tree };
  for (const [path, entry] of edits) {
    if (entry) next[path] = entry;
    else for (const held of Object.keys(next)) if (isWithin(path, held)) delete next[held];
  }
  return next;
}

/** `tree`, with what `other` has at and below `top`. */
export const withPartOf = (tree, other, top) => ({
  ...edited(tree, [[top, null]]),
  ...Object.fromEntries(Object.entries(other).filter(([path]) => isWithin(top, path))),
});

/** Random new entries at `path`. `isPlain` keeps to what `ctx.fs` can make: no links, and default modes. */
function sprout(random, path, isPlain) {
  if (depthOf(path) < DEEPEST && random.chance(0.4)) {
    const inside = NAMES.filter(() => random.chance(0.6));
    return [
      [path, `d ${isPlain ? 755 : random.pick([755, 755, 750, 555])} `],
      ...inside.flatMap((name) => sprout(random, childOf(path, name), isPlain)),
    ];
  }
  if (!isPlain && random.chance(0.15)) return [[path, `l 777 ${random.pick(NAMES)}`]];
  return [
    [path, `f ${isPlain ? 644 : random.pick([644, 600, 755, 444, 200, 0])} text${random.int(0, 9999)}`],
  ];
}

export function chooseEdits(random, tree, count, isPlain = false) {
  const edits = [];
  for (let made = 0; made < count; made++) {
    const now = edited(tree, edits);
    const folder = random.pick(["", ...foldersOf(now).filter((path) => depthOf(path) < DEEPEST)].sort());
    const path = childOf(folder, random.pick(NAMES));
    if (!isPlain && isFolder(now[path]) && random.chance(0.3)) {
      edits.push([path, `d ${random.pick([755, 700, 555])} `]);
      continue;
    }
    if (now[path]?.startsWith("f") && random.chance(0.4)) {
      edits.push([path, now[path].replace(/\d+$/, random.int(0, 9999))]);
      continue;
    }
    if (now[path]) edits.push([path, null]);
    if (!now[path] || random.chance(0.7)) edits.push(...sprout(random, path, isPlain));
  }
  return edits;
}

/** A shell script that makes the edits. */
export function scriptOf(tree, edits) {
  const commands = edits.map(([path, entry]) => {
    if (!entry) return `rm -rf ${path}`;
    const [type, mode, content] = entry.split(" ");
    if (type === "d") return `mkdir -p ${path}`;
    if (type === "l") return `ln -s ${content} ${path}`;
    const write = `printf ${content} >${path}`;
    if (mode === "644") return write;
    return `[ ! -e ${path} ] || [ -w ${path} ] || chmod u+w ${path}; ${write}; chmod ${mode} ${path}`;
  });
  const next = edited(tree, edits);
  const byMode = Map.groupBy(foldersOf(next).slice(1), (path) => next[path].split(" ")[1]);
  const modes = [...byMode].map(([mode, paths]) => `chmod ${mode} ${paths.join(" ")}`);
  return ["set -e", "umask 022", "find . -type d -perm 555 -exec chmod u+w {} +", ...commands, ...modes].join(
    ";",
  );
}

/** A command that prints the staged files from inside the jail, for `parseSurvey`. */
export const SURVEY =
  "find . -mindepth 1 -name .git -prune -o -printf '%P:%y %m %l\\n'; grep -rs --exclude-dir=.git ''";

/** The tree as `SURVEY` would show it, which is without the text of unreadable files. */
export const asSurveyed = (tree) =>
  Object.fromEntries(
    Object.entries(tree).map(([path, entry]) => [
      path,
      isUnreadable(entry) ? entry.replace(/\S*$/, "") : entry,
    ]),
  );

export function parseSurvey(output) {
  const tree = {};
  for (const [, path, part] of output.matchAll(/^(.*?):(.*)$/gm)) tree[path] = (tree[path] ?? "") + part;
  return asSurveyed(tree);
}

export function readTree(root) {
  const tree = readFolder(root, "", {});
  const unreadable = Object.keys(tree).filter((path) => isUnreadable(tree[path]));
  if (unreadable.length === 0) return tree;
  // Unreadable files are read in a user namespace, since the daemon would take a chmod for a user's change.
  const print = ["sh", "-c", 'for file; do cat "$file"; echo; done', "sh", ...unreadable];
  const texts = execFileSync("unshare", ["--map-root-user", ...print], { cwd: root, encoding: "utf8" }).split(
    "\n",
  );
  for (const [index, path] of unreadable.entries()) tree[path] += texts[index];
  return tree;
}

function readFolder(root, folder, tree) {
  for (const name of readdirSync(join(root, folder)).filter((it) => it !== ".git")) {
    const path = childOf(folder, name);
    const file = join(root, path);
    const stats = lstatSync(file);
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isSymbolicLink()) tree[path] = `l ${mode} ${readlinkSync(file)}`;
    else if (stats.isFile())
      tree[path] = `f ${mode} ${isUnreadable(`f ${mode} `) ? "" : readFileSync(file, "utf8")}`;
    else readFolder(root, path, Object.assign(tree, { [path]: `d ${mode} ` }));
  }
  return tree;
}
