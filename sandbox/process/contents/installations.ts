// Follows programs to the files that they need: through links, shebangs and wrapper scripts, to their installations.

import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../files/tree/paths.ts";
import {
  headOf,
  holdsAny,
  isProgram,
  namesIn,
  type Pace,
  type Route,
  routeTo,
  statOf,
} from "./machine-files.ts";
import { holdsRepository, type PrivateFolders } from "./private-folders.ts";
import type { ShownSet } from "./shown-set.ts";

const SCRIPT_HEAD_BYTES = 2048;

const LIBRARIES = ["lib", "lib64", "libexec", "include"];
/** What is shown of an installation. Its `etc` and the files at its top are left out, since settings lie there. */
const PARTS = ["bin", "sbin", ...LIBRARIES, "share"];
const HOMEBREW_PARTS = ["Cellar", "opt", "Homebrew", "etc/ca-certificates", "etc/openssl@3/cert.pem"];
/** The marks of conda, a JDK, Maven, Go and Ruby's gems, which need more than the usual parts. */
const SHOWN_WHOLE = ["conda-meta", "lib/modules", "jre/lib", "bin/m2.conf", "pkg/tool", "specifications"];
/** These are large, and their links lead only to other parts of the system. */
const SYSTEM_PROGRAMS = /^\/(usr\/s?bin$|s?bin$|(nix|gnu)\/store\/)/;

/** The interpreter of a script, and each program that it hands over to by an absolute path. */
const NAMED_PROGRAM = /^#!\s*(\/\S+)|\bexec'?\s+(?:"(\/[^"\n]+)"|'(\/[^'\n]+)'|(\/\S+))/g;

function programsNamedBy(file: string): string[] {
  const text = headOf(file, SCRIPT_HEAD_BYTES);
  return text.startsWith("#!") ? [...text.matchAll(NAMED_PROGRAM)].map((it) => it.slice(1).join("")) : [];
}

export class Installations {
  /** The real paths of the installations and program folders that were found. Credentials are looked for there. */
  readonly roots = new Set<string>();
  /** The real paths of the folders of PATH that are shown whole. */
  readonly programFolders = new Set<string>();
  readonly #shown: ShownSet;
  readonly #folders: PrivateFolders;
  readonly #isBarred: (path: string) => boolean;
  readonly #seenPrograms = new Set<string>();
  readonly #programLinks = new Set<string>();
  readonly #seenPrefixes = new Set<string>();

  /** Nothing is shown at, or reached through, a path that `isBarred`. */
  constructor(shown: ShownSet, folders: PrivateFolders, isBarred: (path: string) => boolean) {
    this.#shown = shown;
    this.#folders = folders;
    this.#isBarred = isBarred;
  }

  /** Shows an entry of PATH, and what its programs need. */
  async addProgramFolder(path: string, pace: Pace): Promise<void> {
    const route = this.#routeTo(path);
    if (!route || !statOf(route.real)?.isDirectory()) return;
    const folder = route.real;
    this.#shown.addLinks(route.links);
    if (SYSTEM_PROGRAMS.test(folder)) return;
    const isPrivate = this.#folders.isPrivate(folder) || holdsRepository(folder);
    if (!isPrivate) {
      this.#shown.add(route);
      this.roots.add(folder);
      this.programFolders.add(folder);
    }
    this.#addPrefixOf(folder);
    const programs = namesIn(folder).slice(0, SANDBOX_LIMITS.followed_programs);
    let singles = 0;
    for (const name of programs.filter((it) => !it.startsWith("."))) {
      await pace();
      if (this.addProgram(join(folder, name)) && isPrivate && ++singles >= SANDBOX_LIMITS.single_programs)
        break;
    }
  }

  /** Whether a program or an installation that was found lies in this real folder, or is reached through it. */
  usesPartOf(folder: string): boolean {
    return [this.roots, this.#seenPrograms, this.#programLinks].some((paths) =>
      paths.values().some((path) => isWithin(folder, path)),
    );
  }

  /** Returns whether `path` leads to a program. A link to any other file shows nothing. */
  addProgram(path: string): boolean {
    const route = this.#routeTo(path);
    if (!route || !isProgram(statOf(route.real))) return false;
    this.#shown.add(route);
    for (const [link] of route.links) this.#programLinks.add(link);
    if (this.#seenPrograms.has(route.real)) return true;
    this.#seenPrograms.add(route.real);
    // A Node program finds its dependencies in the outermost node_modules.
    const [packages] = /^.*?\/node_modules(?=\/)/.exec(route.real) ?? [];
    if (packages) this.addParts(dirname(packages), ["node_modules"]);
    else this.#addPrefixOf(dirname(route.real));
    // A virtual environment's Python is a link, and its packages lie beside the link.
    for (const [link] of route.links)
      if (holdsAny(dirname(link), ["../pyvenv.cfg"])) this.#addPrefixOf(dirname(link));
    for (const named of programsNamedBy(route.real)) this.addProgram(named);
    return true;
  }

  /** Shows these parts of a folder. A part that is a link is not followed, since it could lead anywhere. */
  addParts(path: string, parts: string[]): void {
    const route = this.#routeTo(path);
    if (!route) return;
    this.#shown.addLinks(route.links);
    for (const part of parts.map((name) => join(route.real, name))) {
      const found = this.#routeTo(part);
      if (found?.real === part && !this.#folders.isBroad(part)) this.#shown.add(found);
      else if (found?.links[0]?.[0] === part) this.#shown.addLinks(found.links.slice(0, 1));
    }
    if (!this.#folders.isBroad(route.real)) this.roots.add(route.real);
  }

  /** Shows the installation whose `bin` lies in this folder, unless the folder is the user's own. */
  addPrefix(path: string): void {
    const route = this.#routeTo(path);
    if (!route) return;
    const prefix = route.real;
    this.#shown.addLinks(route.links);
    if (this.#seenPrefixes.has(prefix)) return;
    this.#seenPrefixes.add(prefix);
    if (prefix === join(this.#folders.home, ".local")) this.addParts(prefix, LIBRARIES);
    else if (this.#folders.isBroad(prefix)) return;
    else if (holdsAny(prefix, ["pyvenv.cfg"])) this.#addVirtualEnvironment(prefix);
    else if (holdsAny(prefix, ["Cellar"])) this.addParts(prefix, [...PARTS, ...HOMEBREW_PARTS]);
    else if (this.#folders.isPrivate(prefix)) return;
    else if (holdsAny(prefix, SHOWN_WHOLE)) this.addParts(prefix, ["."]);
    else if (!this.#folders.isInRepository(prefix)) this.addParts(prefix, PARTS);
  }

  /**
   * Shows the Python that a virtual environment was made from. Anyone may have written the environment, so it
   * counts only if it leads to a Python beside its standard library, and no link there is followed.
   */
  addPythonOf(environment: string): void {
    const home = /^home *= *(\/.*)$/m
      .exec(headOf(join(environment, "pyvenv.cfg"), SCRIPT_HEAD_BYTES))?.[1]
      ?.trim();
    // The environment's own links come first. They lie where `isBarred` may forbid a route to pass.
    const links = routeTo(join(environment, "bin/python"))?.links ?? [];
    const targets = links.map(([at, target]) => resolve(dirname(at), target));
    for (const python of [...targets, ...(home ? [join(home, "python3")] : [])]) {
      const route = this.#routeTo(python);
      if (!route || !isProgram(statOf(route.real)) || !/\/bin\/(python|pypy)[\d.]*t?$/.test(route.real))
        continue;
      const prefix = dirname(dirname(route.real));
      if (!hasStandardLibrary(prefix) || this.#folders.isPrivate(prefix)) continue;
      this.#shown.addLinks(route.links);
      this.addParts(prefix, [...PARTS, "ssl"]);
    }
  }

  #addVirtualEnvironment(prefix: string): void {
    this.addParts(prefix, [...PARTS, "pyvenv.cfg"]);
    this.addPythonOf(prefix);
  }

  #addPrefixOf(folder: string): void {
    if (["bin", "sbin", "libexec"].includes(basename(folder))) this.addPrefix(dirname(folder));
  }

  #routeTo(path: string): Route | undefined {
    return isAbsolute(path) ? routeTo(path, this.#isBarred) : undefined;
  }
}

function hasStandardLibrary(prefix: string): boolean {
  const modules = namesIn(join(prefix, "lib")).map((name) => join(prefix, "lib", name, "os.py"));
  return modules.some(
    (path) => /\/(python|pypy)[\d.]+t?\/os\.py$/.test(path) && routeTo(path)?.real === path,
  );
}
