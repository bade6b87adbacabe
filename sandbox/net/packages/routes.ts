// The requests to a registry that may carry the user's credentials: those that an install makes, and no others.
// A token is often good for a whole server, whose other pages show source code, or the token itself.

export interface Route {
  /** A path that ends with a slash. */
  under: string;
  /** Tests the decoded rest of the path. */
  rest: RegExp;
}

/** Gives the routes of a registry from the path of its URL, which ends with a slash. */
export type Routes = (path: string) => Route[];

const NPM_NAME = "(@[^/]+/)?[^/@-][^/]*";
const NPM_REST = new RegExp(
  `^(${NPM_NAME}(/(\\d[^/]*|latest))?|-/package/${NPM_NAME}/dist-tags|[^-].*\\.tgz|download/@[^/]+(/[^/]+){3})$`,
);

export const npmRoutes: Routes = (under) => [{ under, rest: NPM_REST }];

/** Files usually lie beside the index. Only wheels count elsewhere, since a server offers source code as archives too. */
export const pipRoutes: Routes = (under) => [
  { under, rest: /^([^/]+\/?)?$/ },
  { under: under.replace(/\/\+?simple\/$/, "/"), rest: /\.(whl|zip|tgz|tar\.(gz|bz2|xz))(\.metadata)?$/ },
  { under: "/", rest: /\.whl(\.metadata)?$/ },
];

export const cargoRoutes: Routes = (under) => [
  { under, rest: /^(config\.json|([12]|3\/[\w-]|[\w-]{2}\/[\w-]{2})\/[\w-]+)$/ },
  { under: under.replace(/\/index\/$/, "/"), rest: /\/\d[^/]*\/download$|\.crate$/ },
];

export const goRoutes: Routes = (under) => [{ under, rest: /\/@v\/[^/]+$|\/@latest$|^sumdb\// }];

/** Pages about accounts that a package's name could be mistaken for. */
const ACCOUNT_PAGES =
  /\/-\/(user|whoami|npm|v1)\b(?!.*\.tgz$)|\/api\/(npm\/auth|security)(\/|$)|\/access\/api\//i;
/** Servers disagree on what `;`, `\`, `%`, dots and empty names mean in a path, so a path with them gets nothing. */
const PLAIN_PATH = /^(\/(?!\.+(\/|$))[\w.@+~!,=-]+)*\/?$/;

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

export function isOnRoute({ under, rest }: Route, { pathname, search }: URL): boolean {
  // A query can change the method, as `_method=PUT` does. `npm view` sends this one to get past caches.
  if (!pathname.startsWith(under) || !["", "?write=true"].includes(search)) return false;
  const tail = decoded(pathname.slice(under.length));
  return PLAIN_PATH.test(`/${tail}`) && rest.test(tail) && !ACCOUNT_PAGES.test(under + tail);
}
