// The operating system's programs and libraries, and an /etc that is enough for them.
import { existsSync, readlinkSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { basename, join } from "node:path";
import { isWithin } from "../../files/tree/paths.ts";
import { type ContentsSource, JAIL_HOME, OWN_FOLDER } from "./contents.ts";
import { headOf, namesIn, realPathOf, statOf } from "./machine-files.ts";
import { writeOwnFile } from "./own-file.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", "/gnu/store"];

/** The parts of /etc that programs need. The rest is left out, because it holds keys and passwords. */
const MOUNTED_ETC = [
  ...["alternatives", "ld.so.cache", "ld.so.conf.d", "fonts", "chromium.d", "maven", "perl", "php", "R"],
  ...["ssl/certs", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"],
  ...["pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "pki/java"],
];
const VERSIONED_ETC = /^(java|python3|ld-musl-)/;
/** Each mount slows every command down, so these files are copied into one folder, and /etc has links to them. */
const COPIED_ETC = [
  ...["os-release", "debian_version", "lsb-release", "ld.so.conf", "services", "protocols", "timezone"],
  ...["inputrc", "locale.alias", "mime.types", "shells", "manpath.config"],
];
const OWN_ETC = `${OWN_FOLDER}/etc`;

const LOCAL_TIME = "/etc/localtime";
const HOST_NAME = "toolward";
const MAX_TABLE_BYTES = 1_048_576;

const isLink = (path: string): boolean => statOf(path)?.isSymbolicLink() ?? false;
const isInSystem = (path: string): boolean => SYSTEM.some((folder) => isWithin(folder, path));
const lines = (...all: string[]): string => `${all.join("\n")}\n`;

const mountedEtc = (): string[] =>
  [...MOUNTED_ETC, ...namesIn("/etc").filter((name) => VERSIONED_ETC.test(name))]
    .map((name) => join("/etc", name))
    .filter(existsSync);

/** The user's home, if it lies in a system folder and so must be covered. A service's may be such a folder itself. */
function homeInSystem(): string[] {
  const home = realPathOf(homedir());
  const isForPrograms = SYSTEM.includes(home) || /^\/usr\/s?bin$/.test(home);
  return isInSystem(home) && !isForPrograms && existsSync(home) ? [home] : [];
}

/** Gives a test of whether every jail shows a real path. */
export function systemView(): (path: string) => boolean {
  const [shown, covered] = [[...SYSTEM, ...mountedEtc()], homeInSystem()];
  return (path) => shown.some((it) => isWithin(it, path)) && !covered.some((it) => isWithin(it, path));
}

/** A user of a container may have no entry, and one from a directory service has none in /etc/passwd. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return "user";
  }
}

/** No other user's ids exist in a jail: their files are nobody's. */
function accounts(user: string): Record<string, string> {
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const groups = headOf("/etc/group", MAX_TABLE_BYTES).split("\n");
  const group = groups.map((line) => line.split(":")).find(([, , id]) => id === `${gid}`)?.[0] ?? user;
  return {
    // Java and ssh take the home folder from here, and not from HOME.
    passwd: lines(
      `${user}:x:${uid}:${gid}::${JAIL_HOME}:/bin/sh`,
      ...(uid === 0 ? [] : ["root:x:0:0::/root:/bin/sh"]),
      "nobody:x:65534:65534::/nonexistent:/bin/false",
    ),
    group: lines(`${group}:x:${gid}:`, ...(gid === 0 ? [] : ["root:x:0:"]), "nogroup:x:65534:"),
  };
}

/** These are mounts of their own, since a program that is given the machine's network gets the machine's on top. */
const nameService = (): Record<string, string> => ({
  hosts: lines(headOf("/etc/hosts", MAX_TABLE_BYTES), `127.0.0.1 ${HOST_NAME} localhost`),
  // A jail has no name server, so an unknown name fails at once, and not as a fault that is worth retrying.
  "nsswitch.conf": lines(
    ...["passwd", "group", "hosts", "networks", "services", "protocols"].map((table) => `${table}: files`),
  ),
});

export const systemContents: ContentsSource = async ({ folder }) => {
  const system = SYSTEM.filter(existsSync);
  // Node and Java read the name of the time zone from the link's target.
  const zone = realPathOf(LOCAL_TIME);
  const zoneFile = !isInSystem(zone) && existsSync(LOCAL_TIME) ? [LOCAL_TIME] : [];
  const user = userName();
  const copies = COPIED_ETC.map((name): [string, string] => [name, headOf(`/etc/${name}`, MAX_TABLE_BYTES)]);
  const ownFiles = [...copies, ...Object.entries({ ...accounts(user), hostname: lines(HOST_NAME) })]
    .filter(([, text]) => text)
    .map(([name, text]) => basename(writeOwnFile(join(folder, "etc"), name, text)));
  const { TZ } = process.env;
  return {
    paths: [
      ...[...system.filter((path) => !isLink(path)), ...mountedEtc(), ...zoneFile].map((at) => ({ at })),
      { at: OWN_ETC, source: join(folder, "etc") },
      ...Object.entries(nameService()).map(([name, text]) => ({
        at: `/etc/${name}`,
        source: writeOwnFile(folder, name, text),
      })),
      ...homeInSystem().map((at) => ({ at, source: null })),
    ],
    links: {
      ...Object.fromEntries(system.filter(isLink).map((path) => [path, readlinkSync(path)])),
      ...Object.fromEntries(ownFiles.map((name) => [`/etc/${name}`, `..${OWN_ETC}/${name}`])),
      ...(isInSystem(zone) ? { [LOCAL_TIME]: zone } : {}),
      "/etc/mtab": "/proc/self/mounts",
    },
    env: { HOME: JAIL_HOME, USER: user, LOGNAME: user, LANG: "C.UTF-8", TERM: "dumb", ...(TZ ? { TZ } : {}) },
  };
};
