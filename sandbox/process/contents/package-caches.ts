import { hash } from "node:crypto";
import { chmodSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { type ContentsSource, OWN_FOLDER } from "./contents.ts";
import { trimCachesWhenDue } from "./trim-caches.ts";

const SHOWN_AT = `${OWN_FOLDER}/caches`;

/**
 * Where in HOME each manager keeps its downloads. The folders around these do not last, since they hold settings and
 * programs that would take effect in the next plan unasked.
 */
const CACHES = {
  npm: ".npm/_cacache",
  "yarn-classic": ".cache/yarn",
  yarn: ".yarn/berry/cache",
  pnpm: ".local/share/pnpm/store",
  corepack: ".cache/node/corepack/v1",
  pip: ".cache/pip",
  uv: ".cache/uv",
  "cargo-index": ".cargo/registry/index",
  "cargo-crates": ".cargo/registry/cache",
  "cargo-git": ".cargo/git/db",
  go: "go/pkg/mod/cache/download",
};

/** The caches that a project's plans share. A jail without a workspace keeps its downloads in its own HOME. */
export const packageCaches: ContentsSource = async ({ workspace, settings }) => {
  if (!workspace) return {};
  const projects = join(settings.home, "package-caches");
  const project = join(projects, hash("sha256", workspace).slice(0, 32));
  // Each is a mount of its own, so a program cannot put a link in its place, and emptying it leaves it there.
  const paths = Object.keys(CACHES).map((name) => {
    const source = join(project, name);
    mkdirSync(source, { recursive: true, mode: 0o700 });
    chmodSync(source, 0o700);
    return { at: join(SHOWN_AT, name), source, writable: true };
  });
  utimesSync(project, new Date(), new Date());
  await trimCachesWhenDue(projects);
  const links = Object.entries(CACHES).map(([name, inHome]) => [inHome, join(SHOWN_AT, name)]);
  return { paths, home_links: Object.fromEntries(links) };
};
