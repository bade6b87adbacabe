// What a jailed program can see of the machine.

import { existsSync, globSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { Mount } from "../../contract/mount.ts";
import { isWithin } from "../../files/tree/paths.ts";
import type { JailSettings } from "../launcher.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"];
/** The parts of /etc that toolchains need. The rest is left out, because it holds keys and passwords. */
const ETC = `/etc/{alternatives,ld.so.cache,passwd,group,hosts,localtime,os-release,mime.types,fonts,java*,maven,perl,php,python3*,ssl/certs,ssl/openssl.cnf,pki/ca-trust,pki/tls/certs,ca-certificates}`;
const JAIL_HOME = "/tmp/home";

/** The folders of the Node that runs the daemon. Jails get them, since the machine may have no other Node. */
function nodeFolders(): string[] {
  const bin = dirname(realpathSync(process.execPath));
  return [bin, join(bin, "../lib"), join(bin, "../include")].filter((folder) => !isWithin(folder, homedir()));
}

export class JailLayout {
  readonly env: Record<string, string>;
  /** bubblewrap's arguments for all but the workspace. */
  readonly args: string[];
  readonly #readable: string[];

  constructor({ home, read_paths, env }: JailSettings) {
    const system = SYSTEM.filter(existsSync);
    const links = system.filter((path) => lstatSync(path).isSymbolicLink());
    const toolchains = [...nodeFolders(), ...read_paths].filter(
      (path) => existsSync(path) && !isWithin(home, realpathSync(path)),
    );
    const bind = (path: string): string[] => ["--ro-bind", path, path];
    const tmpfs = (path: string): string[] => [
      "--size",
      `${SANDBOX_LIMITS.command_tmp_bytes}`,
      "--tmpfs",
      path,
    ];
    this.#readable = [...system, ...toolchains];
    this.args = [
      ...[
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
        "--cap-drop",
        "ALL",
        "--hostname",
        "toolward",
      ],
      // /proc is read-only, because the kernel lets root write its settings there even without capabilities.
      ...["--proc", "/proc", "--remount-ro", "/proc"],
      ...[
        "--dev",
        "/dev",
        ...tmpfs("/dev/shm"),
        "--remount-ro",
        "/dev",
        ...tmpfs("/tmp"),
        "--dir",
        JAIL_HOME,
      ],
      ...system.flatMap((path) =>
        links.includes(path) ? ["--symlink", readlinkSync(path), path] : bind(path),
      ),
      ...globSync(ETC).filter(existsSync).flatMap(bind),
      ...(system.some((path) => isWithin(path, homedir())) ? tmpfs(homedir()) : []),
      ...toolchains.flatMap(bind),
      ...this.#readable.flatMap((path) => hide(home, realpathSync(path), path)),
    ];
    const path = [
      dirname(process.execPath),
      ...(process.env.PATH ?? "").split(delimiter),
      "/usr/local/bin",
      "/usr/bin",
      "/bin",
    ];
    this.env = {
      PATH: [...new Set(path)]
        .filter((folder) => this.#readable.some((readable) => isWithin(readable, folder)))
        .join(delimiter),
      HOME: JAIL_HOME,
      LANG: "C.UTF-8",
      TERM: "dumb",
      ...env,
    };
  }
}

/**
 * Arguments that cover the folder `secret` with an empty one, if
 * it lies in `source`, which is mounted `at` a path.
 */
export function hide(secret: string, source: string, at: string): string[] {
  if (!isWithin(source, secret)) return [];
  const seenAt = join(at, secret.slice(source.length));
  return ["--tmpfs", seenAt, "--remount-ro", seenAt];
}

export function mountArgs(mount: Mount): string[] {
  if ("folder" in mount) return [mount.writable ? "--bind" : "--ro-bind", mount.folder, mount.at];
  const { at, layers, writes } = mount;
  const sources = layers.flatMap((layer) => ["--overlay-src", layer]);
  return [...sources, ...(writes ? ["--overlay", writes.upper, writes.work, at] : ["--ro-overlay", at])];
}
