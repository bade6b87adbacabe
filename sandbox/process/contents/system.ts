import { existsSync, globSync, lstatSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { isWithin } from "../../files/tree/paths.ts";
import { type ContentsSource, JAIL_HOME } from "./contents.ts";

export const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"];
/** The parts of /etc that toolchains need. The rest is left out, because it holds keys and passwords. */
const ETC = `/etc/{alternatives,ld.so.cache,passwd,group,hosts,localtime,os-release,mime.types,fonts,java*,maven,perl,php,python3*,ssl/certs,ssl/openssl.cnf,pki/ca-trust,pki/tls/certs,ca-certificates}`;

/** The operating system's programs and libraries. */
export const systemContents: ContentsSource = async () => {
  const system = SYSTEM.filter(existsSync);
  const links = system.filter((path) => lstatSync(path).isSymbolicLink());
  const folders = system.filter((path) => !links.includes(path));
  return {
    paths: [
      ...[...folders, ...globSync(ETC).filter(existsSync)].map((at) => ({ at })),
      ...(system.some((path) => isWithin(path, homedir())) ? [{ at: homedir(), source: null }] : []),
    ],
    links: Object.fromEntries(links.map((path) => [path, readlinkSync(path)])),
    env: { HOME: JAIL_HOME, LANG: "C.UTF-8", TERM: "dumb" },
  };
};
