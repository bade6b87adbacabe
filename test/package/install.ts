import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";

export const ROOT = join(import.meta.dirname, "../..");
const TIMEOUT_MS = 600_000;

/** The commands of docs/guide/install.md. `$@` is `--global`, or nothing. */
const INSTALL = 'npm install "$@" "$SOURCE"';
/** The install command of the README. */
const INSTALL_UNDER_ANY_NODE =
  'npm install "$@" --ignore-scripts "./$(npx -y npm@11.19 pack --silent "$SOURCE")"';

/** A user's environment: without what `npm run` and the launcher have added for this checkout. */
const ADDED = /^npm_(?!config_)|^npm_config_(\w+_)?prefix$|^(INIT_CWD|NODE|TOOLWARD_\w+)$/;
const USER_ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !ADDED.test(name)));
const USER_PATH = process.env.PATH.split(delimiter).filter(
  (folder) => folder !== dirname(process.execPath) && !folder.includes("node_modules"),
);

export async function run(program, args, options = {}) {
  const { stdout } = await promisify(execFile)(program, args, { timeout: TIMEOUT_MS, ...options });
  return stdout.trim();
}

/**
 * Ways to package the checkout as it is now, committed or not. Each returns the argument for `npm install`.
 */
export const SOURCES = {
  async pack(scratch) {
    return join(
      scratch,
      await run("npm", ["pack", "--silent", "--pack-destination", scratch], { cwd: ROOT }),
    );
  },
  async git(scratch) {
    const repository = join(scratch, "toolward.git");
    await run("git", ["init", "--bare", repository]);
    const author = ["-c", "user.name=check", "-c", "user.email=check@localhost"];
    const git = (...args) =>
      run("git", ["--git-dir", repository, "--work-tree", ROOT, ...author, ...args], { cwd: ROOT });
    await git("add", "--all");
    await git("commit", "--no-gpg-sign", "--no-verify", "-m", "The checkout");
    return `git+file://${repository}`;
  },
};

const versionIn = async (bin) => (await run(join(bin, "node"), ["--version"])).slice(1);
const isOlder = (version) => Number.parseInt(version, 10) < 24;

async function binFor(name) {
  if (process.versions.node.startsWith(`${name}.`)) return dirname(process.execPath);
  if (name === "old") {
    for (const bin of USER_PATH)
      if (existsSync(join(bin, "node")) && isOlder(await versionIn(bin))) return bin;
    return undefined;
  }
  const prefix = cacheFolder(`check-node-${name}`);
  if (!existsSync(join(prefix, "bin/npm")))
    await run("micromamba", [
      "create",
      "-y",
      "-p",
      prefix,
      "--override-channels",
      "-c",
      "conda-forge",
      `nodejs=${name}`,
    ]);
  return join(prefix, "bin");
}

export async function nodeFor(name) {
  const bin = await binFor(name);
  if (!bin) return undefined;
  const env = { ...USER_ENV, PATH: [bin, ...USER_PATH].join(delimiter) };
  const version = await versionIn(bin);
  return { env, version, isOlder: isOlder(version), npm: await run("npm", ["--version"], { env }) };
}

/** A project that uses Toolward, with the package installed and then made read-only. */
export async function install(folder, node, spec, scope) {
  const [project, prefix, home] = ["project", "prefix", "home"].map((name) => join(folder, name));
  cpSync(join(import.meta.dirname, "consumer"), project, { recursive: true });
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  const isGlobal = scope === "global";
  const options = { cwd: project, env: { ...node.env, TOOLWARD_HOME: home } };
  const script = node.isOlder || (isGlobal && spec.startsWith("git+")) ? INSTALL_UNDER_ANY_NODE : INSTALL;
  const flags = isGlobal ? ["--global", "--prefix", prefix] : [];
  await run("sh", ["-c", script, "sh", ...flags], {
    ...options,
    env: { ...options.env, SOURCE: spec },
  });

  const packages = isGlobal ? join(prefix, "lib/node_modules") : join(project, "node_modules");
  if (isGlobal) {
    // A project can import a global package only through this link, which `npm link toolward` would make.
    mkdirSync(join(project, "node_modules"));
    symlinkSync(join(packages, "toolward"), join(project, "node_modules/toolward"));
  }
  await run("chmod", ["-R", "a-w", packages]);
  const stamp = join(folder, "installed");
  writeFileSync(stamp, "");
  const command = isGlobal ? join(prefix, "bin/toolward") : join(packages, ".bin/toolward");
  const toolward = (...args) => run(command, args, options);
  return {
    node,
    project,
    packages,
    stamp,
    options,
    command,
    toolward,
    size_mb: Number.parseInt(await run("du", ["-sm", packages]), 10),
    async remove() {
      await toolward("stop").catch(() => {});
      await run("chmod", ["-R", "u+w", packages]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
