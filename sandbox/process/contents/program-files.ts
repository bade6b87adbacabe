// Finds the files that belong to one program that the operator has named, so that its jail can show them.
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { pacer } from "../../base/pacer.ts";
import { isWithin } from "../../files/tree/paths.ts";
import type { ProgramFiles } from "../launcher.ts";
import { JAIL_HOME } from "./contents.ts";
import { findCredentials } from "./credentials.ts";
import { Installations } from "./installations.ts";
import { headOf, holdsAny, namesIn, type Pace, realPathOf, routeTo, statOf } from "./machine-files.ts";
import { PrivateFolders } from "./private-folders.ts";
import { ShownSet } from "./shown-set.ts";
import { systemView } from "./system.ts";

const PACKAGE_MARKS = ["package.json", "pyproject.toml", "setup.py", "deno.json", "Gemfile", "go.mod"];
const HEAD_BYTES = 4096;

/** Absolute paths. What is missing is passed over. */
export interface NamedFiles {
  program: string;
  /** Scripts, and folders of code. */
  code: string[];
  /** Folders of programs that it adds to PATH. */
  search_path: string[];
  /** Single files, such as its settings. */
  data: string[];
}

class Search {
  readonly shown = new ShownSet(systemView());
  readonly installations: Installations;
  readonly pace: Pace = pacer();
  readonly #folders: PrivateFolders;
  readonly #isBarred: (path: string) => boolean;
  readonly #packages = new Set<string>();

  constructor(home: string) {
    this.#folders = new PrivateFolders([home]);
    this.#isBarred = (path) => [home, JAIL_HOME, "/proc", "/dev"].some((it) => isWithin(it, path));
    this.installations = new Installations(this.shown, this.#folders, this.#isBarred);
  }

  addFile(path: string): void {
    const route = routeTo(path, this.#isBarred);
    if (route && statOf(route.real)?.isFile()) this.shown.add(route);
  }

  /** Shows the package that holds a script, or else its folder. Of a folder such as HOME, only the script is shown. */
  async addCode(path: string): Promise<void> {
    const route = routeTo(path, this.#isBarred);
    if (!route) return;
    this.addFile(path);
    this.shown.addLinks(route.links);
    const start = statOf(route.real)?.isDirectory() ? route.real : dirname(route.real);
    const above = foldersUpFrom(start);
    const own = above.filter((folder) => !this.#folders.isBroad(folder));
    const folder = own.find((it) => holdsAny(it, PACKAGE_MARKS)) ?? own[0];
    if (this.#packages.has(folder ?? start)) return;
    this.#packages.add(folder ?? start);
    if (folder) this.shown.add({ real: folder, links: [] });
    // Node looks for packages in every folder above a script, and uv for an environment.
    for (const it of above) {
      if (holdsAny(it, ["node_modules"])) await this.#addNodeModules(it);
      if (own.includes(it) && holdsAny(it, [".venv/pyvenv.cfg"]))
        await this.addEnvironment(join(it, ".venv"));
    }
  }

  /** Shows a virtual environment, with the sources of its editable installs. */
  async addEnvironment(environment: string): Promise<void> {
    this.installations.addPrefix(environment);
    for (const python of namesIn(join(environment, "lib"))) {
      const packages = join(environment, "lib", python, "site-packages");
      for (const name of namesIn(packages).filter((it) => it.endsWith(".dist-info"))) {
        await this.pace();
        const record = headOf(join(packages, name, "direct_url.json"), HEAD_BYTES);
        const url = /"editable":\s*true/.test(record) && /"(file:\/\/\/[^"]+)"/.exec(record)?.[1];
        if (url) await this.addCode(fileURLToPath(url));
      }
    }
  }

  /** Workspaces and `npm link` put links there, which lead to packages elsewhere. */
  async #addNodeModules(parent: string): Promise<void> {
    const route = routeTo(join(parent, "node_modules"), this.#isBarred);
    if (!route || this.#packages.has(route.real) || this.#folders.isBroad(route.real)) return;
    this.#packages.add(route.real);
    this.shown.add(route);
    this.addFile(join(parent, "package.json"));
    const entriesOf = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
    for (const entry of entriesOf(route.real).flatMap((it) => (/\/@[^/]+$/.test(it) ? entriesOf(it) : it))) {
      await this.pace();
      const target = statOf(entry)?.isSymbolicLink() ? routeTo(entry, this.#isBarred)?.real : undefined;
      if (target && !isWithin(route.real, target) && holdsAny(target, ["package.json"]))
        await this.addCode(entry);
    }
  }
}

const foldersUpFrom = (folder: string): string[] =>
  folder === "/" ? [] : [folder, ...foldersUpFrom(dirname(folder))];

/** The scripts that a shell script names by their absolute paths. */
function scriptsNamedBy(program: string): string[] {
  const text = headOf(program, HEAD_BYTES);
  return (/^#!.*sh\b/.test(text) && text.match(/(?<=[\s"'])\/[^\s"']+\.([cm]?[jt]s|py)\b/g)) || [];
}

/** `home` is the Toolward home, of which nothing is shown. */
export async function findProgramFiles(named: NamedFiles, home: string): Promise<ProgramFiles> {
  const search = new Search(home);
  const { installations, shown, pace } = search;
  // A file that it is given may be a program too, such as a browser.
  const given = [named.program, ...named.code, ...named.data];
  const programs = given.filter((path) => installations.addProgram(path));
  for (const folder of named.search_path) await installations.addProgramFolder(folder, pace);
  for (const root of [...installations.roots])
    if (holdsAny(root, ["pyvenv.cfg"])) await search.addEnvironment(root);

  // A program that is no part of an installation may need what lies beside it.
  const isInstalled = (real: string): boolean =>
    systemView()(real) ||
    (!real.includes("/node_modules/") && installations.roots.values().some((root) => isWithin(root, real)));
  const loose = programs.filter((path) => !isInstalled(realPathOf(path)));
  const code = named.code.filter((path) => !programs.includes(path));
  for (const path of [...loose, ...code, ...programs.flatMap(scriptsNamedBy)]) await search.addCode(path);

  const credentials = (await findCredentials(installations.roots, pace)).filter(
    (path) => shown.paths.some((it) => isWithin(it, path)) && !named.data.includes(path),
  );
  for (const path of named.data) search.addFile(path);
  return { paths: shown.paths, links: shown.links, credentials };
}
