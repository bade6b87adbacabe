// The requests to a registry that may carry the user's credentials: those that an install makes, and no others.
// A token is often good for a whole server, whose other pages show source code, or the token itself.
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { percentDecoded } from "../../base/percent-decoded.ts";

export interface Route {
  /** A path that ends with a slash. */
  under: string;
  /** Tests the decoded rest of the path. */
  rest: RegExp;
}

/** Gives the routes of a registry from the path of its URL, which ends with a slash. */
export type Routes = (path: string) => Route[];

const NPM_NAME = "(@[^/]+/)?[^/@-][^/]*";
/** Some registries put the package's scope or version before the file. */
const NPM_TARBALL = "[^-].*/-/([@\\d][^/]*/)?[^/]+\\.tgz";
const NPM_REST = [
  `${NPM_NAME}(/(\\d[^/]*|latest))?`,
  `-/package/${NPM_NAME}/dist-tags`,
  NPM_TARBALL,
  // The tarballs of GitHub, and those of Gemfury and JSR.
  "download/@[^/]+(/[^/]+){3}",
  "~/.+\\.tgz",
].join("|");

export const npmRoutes: Routes = (under) => [{ under, rest: new RegExp(`^(${NPM_REST})$`) }];

export const npmTarballRoutes: Routes = (under) => [{ under, rest: new RegExp(`^${NPM_TARBALL}$`) }];

/** Only the packages of one scope, which is named without its `@`. */
export const npmScopeRoutes =
  (scope: string): Routes =>
  (under) => [{ under, rest: new RegExp(`^(?=(.*/)?@${scope.replace(/\W/g, "\\$&")}/)(${NPM_REST})$`) }];

/** Files usually lie beside the index. Only wheels count elsewhere, since a server offers source code as archives too. */
export const pipRoutes: Routes = (under) => [
  { under, rest: /^([^/]+\/?)?$/ },
  {
    under: under.replace(/\/\+?simple\/$/, "/"),
    rest: /-v?\d[^/]*\.(zip|tgz|tar\.(gz|bz2|xz))(\.metadata)?$/,
  },
  { under: "/", rest: /-v?\d[^/-]*(-[^/-]+){3,4}\.whl(\.metadata)?$/ },
];

export const cargoRoutes: Routes = (under) => [
  { under, rest: /^(config\.json|([12]|3\/[\w-]|[\w-]{2}\/[\w-]{2})\/[\w-]+)$/ },
  {
    under: under.replace(/\/index\/$/, "/"),
    rest: /\/\d+\.\d+\.\d[^/]*\/download$|\d+\.\d+\.\d[^/]*\.crate$/,
  },
];

export const goRoutes: Routes = (under) => [{ under, rest: /\/@v\/[^/]+$|\/@latest$|^sumdb\// }];

/** Pages about accounts that a package's name could be mistaken for. */
const ACCOUNT_PAGES =
  /\/-\/(user|whoami|npm|v1)\b(?!.*\.tgz$)|\/api\/(npm\/auth|security)(\/|$)|\/access\/api\//i;
/** A forge lets the client choose the file name of a repository's archive, so it can pass for a package. */
const SOURCE_PAGES = /\/-\/(archive|raw|blob|jobs)\//;
/** Servers disagree on what `;`, `\`, `%`, dots and empty names mean in a path, so a path with them gets nothing. */
const PLAIN_PATH = /^(\/(?!\.+(\/|$))[\w.@+~!,=-]+)*\/?$/;

export function isOnRoute({ under, rest }: Route, { pathname, search }: URL): boolean {
  // No package has a longer path, and on one the patterns would take long.
  if (pathname.length > SANDBOX_LIMITS.registry_path_chars) return false;
  // A query can change the method, as `_method=PUT` does. `npm view` sends this one to get past caches.
  if (!pathname.startsWith(under) || !["", "?write=true"].includes(search)) return false;
  const tail = percentDecoded(pathname.slice(under.length));
  const isOtherPage = ACCOUNT_PAGES.test(under + tail) || SOURCE_PAGES.test(`/${tail}`);
  return PLAIN_PATH.test(`/${tail}`) && rest.test(tail) && !isOtherPage;
}
