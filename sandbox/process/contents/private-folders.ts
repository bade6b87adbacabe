// Tells the folders that hold the user's own files from those that hold an installed program.
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isWithin } from "../../files/tree/paths.ts";
import { holdsAny, namesIn, realPathOf, statOf } from "./machine-files.ts";

const BROAD_IN_HOME = [
  ...[".local", ".local/share", ".local/state", ".config", ".cache", ".var"],
  ...[".ssh", ".gnupg", ".aws", ".docker", ".kube", "Desktop", "Documents", "Downloads"],
];
const BROAD_VARIABLES = ["CONFIG_HOME", "DATA_HOME", "STATE_HOME", "CACHE_HOME", "RUNTIME_DIR"];
const BROAD_ON_MACHINE = /^\/(etc|root|srv|tmp|var(\/\w+)?|(home|media|mnt)(\/[^/]+)?|run(\/user(\/\d+)?)?)$/;

const REPOSITORY_MARKS = [".git", ".hg", ".jj", ".svn"];
const PROJECT_MARKS = [
  ...REPOSITORY_MARKS,
  ...["package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "Gemfile", "composer.json"],
  ...["pom.xml", "build.gradle", "build.gradle.kts", "mix.exs", "CMakeLists.txt", "Makefile"],
];

export const holdsRepository = (folder: string): boolean =>
  namesIn(folder)
    .map((name) => join(folder, name))
    .some((path) => statOf(path)?.isDirectory() && holdsAny(path, REPOSITORY_MARKS));

/** Its methods take real paths. */
export class PrivateFolders {
  readonly home = realPathOf(homedir());
  readonly #broad: string[];

  /** A folder that is, or holds, one of `others` counts as broad too. */
  constructor(others: string[]) {
    this.#broad = [
      ...[this.home, tmpdir(), ...others],
      ...BROAD_IN_HOME.map((path) => join(this.home, path)),
      ...BROAD_VARIABLES.flatMap((name) => process.env[`XDG_${name}`] || []),
    ].map(realPathOf);
  }

  /** Whether many programs, or the user, keep files of all kinds there. */
  isBroad(folder: string): boolean {
    return BROAD_ON_MACHINE.test(folder) || this.#broad.some((broad) => isWithin(folder, broad));
  }

  isPrivate(folder: string): boolean {
    return this.isBroad(folder) || holdsAny(folder, PROJECT_MARKS);
  }

  /** Version managers are often git clones themselves, in hidden folders such as ~/.nvm or ~/.config/nvm. Those do not count. */
  isInRepository(path: string): boolean {
    for (let folder = dirname(path); !this.isBroad(folder); folder = dirname(folder))
      if (!folder.includes("/.") && holdsAny(folder, REPOSITORY_MARKS)) return true;
    return false;
  }
}
