// A user with settings for package managers, and a private npm registry on loopback.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { startServer } from "./http.ts";
import { scratch } from "./system.ts";
import { sh } from "./workspace.ts";

export const TOKEN = "the-users-own-token";

const MACHINES_OWN = Object.keys(process.env).filter((name) =>
  /^(npm_|yarn_|corepack_|pip_|uv_|cargo_|go|xdg_config|netrc)|_proxy$|cert|_ca_|cainfo/i.test(name),
);
/** Toolward keeps the programs that it has downloaded there. */
const XDG_CACHE_HOME = process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache");

/** The variables of a user whose home holds `files`, and who has none of this machine's settings. */
export function userWith(files = {}, variables = {}) {
  const HOME = scratch(files);
  return {
    ...Object.fromEntries(MACHINES_OWN.map((name) => [name, undefined])),
    HOME,
    XDG_CACHE_HOME,
    XDG_CONFIG_DIRS: join(HOME, "etc/xdg"),
    NPM_CONFIG_GLOBALCONFIG: join(HOME, "etc/npmrc"),
    ...variables,
  };
}

/** Loads the daemon's modules afresh in this process, as that user. */
export async function modulesOf(user) {
  vi.unstubAllEnvs().resetModules();
  for (const [name, value] of Object.entries(user)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    ...(await import("../../sandbox/net/packages/hosts.ts")),
    ...(await import("../../sandbox/net/packages/credentials.ts")),
    ...(await import("../../sandbox/net/packages/user-settings.ts")),
  };
}

/** A certificate for `host`, from an authority of the user's own. `file` holds the authority's. */
export function officeCertificate(host) {
  const cwd = scratch();
  const request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes 2>/dev/null";
  const server = `-addext subjectAltName=DNS:${host} -addext basicConstraints=CA:FALSE`;
  sh(cwd, `${request} -keyout ca.key -out ca -subj /CN=Office`);
  sh(cwd, `${request} -keyout key -out cert -subj /CN=${host} -CA ca -CAkey ca.key ${server}`);
  return { key: sh(cwd, "cat key"), cert: sh(cwd, "cat cert"), file: join(cwd, "ca") };
}

/** Serves `@acme/greet` below /npm/, to requests with `TOKEN` alone. `tls` is a certificate for `host`. */
export async function startRegistry(tls = undefined, host = "localhost") {
  const manifest = { name: "@acme/greet", version: "1.0.0" };
  const cwd = scratch({
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": 'module.exports = "hello";',
  });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd });
  const guarded = (body) => (request, response) =>
    request.headers.authorization === `Bearer ${TOKEN}`
      ? response.setHeader("set-cookie", `session=${TOKEN}`).end(body())
      : response.writeHead(401).end("{}");
  const packument = () => {
    const integrity = `sha512-${hash("sha512", tarball, "base64")}`;
    const dist = { tarball: `${base}@acme/greet/-/greet-1.0.0.tgz`, integrity };
    const versions = { "1.0.0": { ...manifest, dist } };
    return JSON.stringify({ name: manifest.name, "dist-tags": { latest: "1.0.0" }, versions });
  };
  const server = await startServer(
    {
      "/npm/@acme%2fgreet": guarded(packument),
      "/npm/@acme%2Fgreet": guarded(packument),
      "/npm/-/whoami": guarded(() => '{"username":"ann"}'),
      "/npm/@acme/greet/-/greet-1.0.0.tgz": guarded(() => tarball),
    },
    tls,
  );
  const place = `//${host}:${server.port}/npm/`;
  const base = (tls ? "https:" : "http:") + place;
  return Object.assign(server, { base, npmrc: `registry=${base}\n${place}:_authToken=${TOKEN}\n` });
}
