import { parseHostRule, showTarget, targetOf } from "../hosts.ts";
import type { PackageList } from "./lists.ts";
import { settingsOf } from "./user-settings.ts";

/** Well-known registries that keep their files on another host. */
const DOWNLOAD_HOSTS: Record<string, string> = {
  "npm.pkg.github.com:443": "pkg-npm.githubusercontent.com:443",
  "registry.npmmirror.com:443": "cdn.npmmirror.com:443",
  "pypi.org:443": "files.pythonhosted.org:443",
  "test.pypi.org:443": "test-files.pythonhosted.org:443",
  "index.crates.io:443": "static.crates.io:443",
  "proxy.golang.org:443": "storage.googleapis.com:443",
};

/** The hosts, each as `host:port`, that the user's own settings for a package manager lead to. */
export function hostsOfList(list: PackageList): string[] {
  const hosts = settingsOf(list).registries.map((url) => showTarget(targetOf(url)));
  // A URL's host may hold an unset ${VARIABLE}, or a star, which a list of hosts would read as a wildcard.
  const named = hosts.filter((host) => parseHostRule(host)?.isWildcard === false);
  return [...new Set(named.flatMap((host) => [host, DOWNLOAD_HOSTS[host] ?? host]))];
}
