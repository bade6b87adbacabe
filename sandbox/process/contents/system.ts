// The operating system's programs and libraries, and an /etc that is enough for them.
import { existsSync, globSync, readlinkSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { isWithin } from "../../files/tree/paths.ts";
import { type ContentsSource, JAIL_HOME } from "./contents.ts";
import { headOf, realPathOf, statOf } from "./machine-files.ts";
import { writeOwnFile } from "./own-file.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", "/gnu/store"];
/** The parts of /etc that programs need. The rest is left out, because it holds keys and passwords. */
const ETC = `/etc/{${[
  "alternatives,ld.so.cache,ld.so.conf,ld.so.conf.d,ld-musl-*.path,os-release,debian_version,lsb-release",
  "services,protocols,timezone,terminfo,inputrc,locale.alias,mime.types,magic,shells,fonts,chromium.d",
  "java*,maven,perl,php,python3*,R,groff",
  "ssl/certs,ssl/openssl.cnf,pki/ca-trust,pki/tls/certs,pki/tls/openssl.cnf,pki/java,ca-certificates,crypto-policies",
].join(",")}}`;
const LOCAL_TIME = "/etc/localtime";
const HOST_NAME = "toolward";
const MAX_TABLE_BYTES = 1_048_576;

const isLink = (path: string): boolean => statOf(path)?.isSymbolicLink() ?? false;
const etcPaths = (): string[] => globSync(ETC).filter(existsSync);

/** The user's home, if it lies in a system folder and so must be covered. */
function homeInSystem(): string[] {
  const home = realPathOf(homedir());
  return SYSTEM.some((folder) => isWithin(folder, home)) && existsSync(home) ? [home] : [];
}

/** Gives a test of whether every jail shows a real path. */
export function systemView(): (path: string) => boolean {
  const [shown, covered] = [[...SYSTEM, ...etcPaths()], homeInSystem()];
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

/** Files of /etc that differ from the machine's. No other user's ids exist in a jail: their files are nobody's. */
function ownEtc(user: string): Record<string, string> {
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const groups = headOf("/etc/group", MAX_TABLE_BYTES).split("\n");
  const group = groups.map((line) => line.split(":")).find(([, , id]) => id === `${gid}`)?.[0] ?? user;
  const lines = (...all: string[]): string => `${all.join("\n")}\n`;
  return {
    // Java and ssh take the home folder from here, and not from HOME.
    passwd: lines(
      `${user}:x:${uid}:${gid}::${JAIL_HOME}:/bin/sh`,
      ...(uid === 0 ? [] : ["root:x:0:0::/root:/bin/sh"]),
      "nobody:x:65534:65534::/nonexistent:/bin/false",
    ),
    group: lines(`${group}:x:${gid}:`, ...(gid === 0 ? [] : ["root:x:0:"]), "nogroup:x:65534:"),
    hostname: lines(HOST_NAME),
    hosts: lines(headOf("/etc/hosts", MAX_TABLE_BYTES), `127.0.0.1 ${HOST_NAME} localhost`),
    // A jail has no name server, so an unknown name fails at once, and not as a fault that is worth retrying.
    "nsswitch.conf": lines(
      ...["passwd", "group", "hosts", "networks", "services", "protocols"].map((table) => `${table}: files`),
    ),
  };
}

export const systemContents: ContentsSource = async ({ folder }) => {
  const system = SYSTEM.filter(existsSync);
  // Node and Java read the name of the time zone from the link's target.
  const zone = realPathOf(LOCAL_TIME);
  const isZoneShown = SYSTEM.some((it) => isWithin(it, zone));
  const zoneFile = !isZoneShown && existsSync(LOCAL_TIME) ? [LOCAL_TIME] : [];
  const user = userName();
  const { TZ } = process.env;
  return {
    paths: [
      ...[...system.filter((path) => !isLink(path)), ...etcPaths(), ...zoneFile].map((at) => ({ at })),
      ...Object.entries(ownEtc(user)).map(([name, text]) => ({
        at: `/etc/${name}`,
        source: writeOwnFile(folder, name, text),
      })),
      ...homeInSystem().map((at) => ({ at, source: null })),
    ],
    links: {
      ...Object.fromEntries(system.filter(isLink).map((path) => [path, readlinkSync(path)])),
      ...(isZoneShown ? { [LOCAL_TIME]: zone } : {}),
      "/etc/mtab": "/proc/self/mounts",
    },
    env: { HOME: JAIL_HOME, USER: user, LOGNAME: user, LANG: "C.UTF-8", TERM: "dumb", ...(TZ ? { TZ } : {}) },
  };
};
