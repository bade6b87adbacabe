// What the user's settings for each package manager lead to, and what a jail gets of them.
import { join } from "node:path";
import { expect, test } from "vitest";
import { modulesOf, userWith } from "../../support/packages.ts";

const basic = (login) => `Basic ${btoa(login)}`;

async function read(list, files, variables) {
  const modules = await modulesOf(userWith(files, variables));
  const { env, home_files, broken_files } = modules.settingsOf(list);
  const inJail = { ...env, ...home_files, ...broken_files };
  // Every credential in these tests has this word in it.
  expect(JSON.stringify(inJail)).not.toMatch(/secret/);
  return {
    inJail,
    hosts: modules.hostsOfList(list),
    headerFor: (url, method = "GET") => modules.registryAuthorization(method, new URL(url)),
  };
}

const NPMRC = `# The office's mirror, in Zürich
registry = https://mirror.example/npm
@acme:registry="https://acme.example:8443/"
//mirror.example/npm/:_authToken=\${MIRROR_TOKEN}
//acme.example:8443/:username=ann
//acme.example:8443/:_password=${btoa("secret2")}
save-exact=true
otp=secret3
`;
const PIP_CONF = `# The office's mirror, in Zürich
[global]
index_url = https://ann:secret%231@mirror.example/repo/simple
extra-index-url =
    https://a.example/simple
    http://b.example:8080/simple
proxy = http://ann:secret2@proxy.example
[install]
no-binary: lxml
`;
const CARGO_CONFIG = `# The office's mirror, in Zürich
[source.crates-io]
replace-with = "mirror"
[source.mirror]
registry = "sparse+https://mirror.example/index/"
[registries.our-own]
index = "sparse+https://own.example/cargo/index/"
[env]
KEY = "secret2"
`;
const GO_ENV = "GOPROXY=https://ann:secret1@mirror.example/go|second.example,direct\nGOSUMDB=off\n";

test.each([
  ["@npm", ["registry.npmjs.org:443", "repo.yarnpkg.com:443", "registry.yarnpkg.com:443"]],
  ["@pip", ["pypi.org:443", "files.pythonhosted.org:443"]],
  ["@cargo", ["index.crates.io:443", "static.crates.io:443"]],
  ["@go", ["proxy.golang.org:443", "storage.googleapis.com:443", "sum.golang.org:443"]],
])("without settings, %s is the public registry", async (list, hosts) => {
  expect((await read(list, {}, { PIP_CONFIG_FILE: "/dev/null" })).hosts).toEqual(hosts);
});

test("npm's mirror takes the public registry's place, and each registry has its own credentials", async () => {
  const files = { ".npmrc": NPMRC, ".netrc": "machine mirror.example login pip password secret4" };
  const { hosts, inJail, headerFor } = await read("@npm", files, { MIRROR_TOKEN: "secret1" });
  expect(hosts).toEqual(["mirror.example:443", "acme.example:8443"]);
  expect(inJail[".npmrc"]).toContain("save-exact=true\nregistry=https://mirror.example/npm\n@acme:registry=");
  expect(headerFor("https://mirror.example/npm/left-pad")).toBe("Bearer secret1");
  expect(headerFor("https://acme.example:8443/@acme%2fa")).toBe(basic("ann:secret2"));
});

test("credentials go only with the downloads of their own registry", async () => {
  const { headerFor } = await read("@npm", { ".npmrc": NPMRC }, { MIRROR_TOKEN: "secret1" });
  const at = "https://mirror.example/npm";
  for (const path of ["/a", "/@s%2fa", "/a/1.0.0", "/@s/a/-/a-1.0.0.tgz", "/a?write=true"])
    expect(headerFor(at + path, "HEAD"), path).toBe("Bearer secret1");
  for (const method of ["PUT", "POST", "DELETE"]) expect(headerFor(`${at}/a`, method)).toBeUndefined();
  const others = [
    ...["/-/whoami", "/-/npm/v1/tokens", "/a?_method=PUT", "/../other/a", "/..%2fa.tgz", "/a/..;/b.tgz"],
    ...["/a/..;/-/b.tgz", "/api/security/-/a.tgz", "-other/a"],
  ].map((path) => at + path);
  others.push("http://mirror.example/npm/a", "https://mirror.example:444/npm/a", "https://x.example/npm/a");
  expect(others.filter((url) => headerFor(url))).toEqual([]);
});

test("a token for a whole forge goes with its packages, and with none of its source code or pages", async () => {
  const at = "https://forge.example";
  const files = {
    ".npmrc": `@a:registry=${at}/api/v4/packages/npm/\n//forge.example/:_authToken=secret1`,
    ".pip/pip.conf": `[global]\nindex-url = https://ann:secret2@forge.example/simple`,
    ".cargo/config.toml": `[registries.own]\nindex = "sparse+${at}/index/"\ntoken = "secret3"`,
  };
  const { headerFor } = await read("@npm", files);
  const packages = [
    "/api/v4/packages/npm/@a%2fb",
    "/api/v4/projects/7/packages/npm/@a/b/-/@a/b-1.0.0.tgz",
    "/api/packages/ann/npm/@a%2Fb/-/1.0.0/b-1.0.0.tgz",
    "/files/b-1.0.tar.gz",
    "/files/b-1.0-1-cp312-abi3-linux_x86_64.whl.metadata",
    "/crates/b/1.0.0/download",
  ];
  expect(packages.filter((path) => !headerFor(at + path))).toEqual([]);
  const others = [
    ...["tgz", "zip", "whl", "crate"].map((kind) => `/api/v4/projects/7/repository/archive.${kind}`),
    "/group/code/-/archive/main/code-main.tgz",
    "/group/code/-/archive/main/code-1.0.tar.gz",
    "/group/code/-/archive/main/a/-/a-1.0.0.tgz",
    "/attachments/7/download",
    "/dashboard",
  ];
  expect(others.filter((path) => headerFor(at + path))).toEqual([]);
});

test("a variable beats the user's file, which beats the machine's", async () => {
  const files = {
    "etc/npmrc": "registry=https://machine.example\n@a:registry=https://machine.example\nfund=false",
    ".npmrc": "registry=https://user.example\n@a:registry=https://scope.example",
  };
  const { hosts, inJail } = await read("@npm", files, {
    npm_config_registry: "https://a:secret@set.example",
  });
  expect(hosts).toEqual(["scope.example:443", "set.example:443"]);
  expect(inJail.npm_config_registry).toBe("https://set.example/");
  expect(inJail[".npmrc"]).toContain("fund=false");
});

test("the project's .npmrc does not count when npx has put it in the daemon's variables", async () => {
  const variables = { npm_execpath: "/usr/bin/npm", npm_config_registry: "https://project.example" };
  const { hosts } = await read("@npm", { ".npmrc": "registry=https://user.example" }, variables);
  expect(hosts).toEqual(["user.example:443"]);
});

test("a registry's URL cannot put a wildcard in a list, and an unset variable is no host or token", async () => {
  const npmrc = `${NPMRC}@a:registry=https://*.example\n@b:registry=https://\${UNSET}/`;
  const { hosts, headerFor } = await read("@npm", { ".npmrc": npmrc });
  expect(hosts).toEqual(["mirror.example:443", "acme.example:8443"]);
  expect(headerFor("https://mirror.example/npm/a")).toBeUndefined();
});

test("@npm has the registries of pnpm, both Yarns and corepack", async () => {
  const files = {
    ".npmrc": "registry=https://npm.example",
    ".config/pnpm/rc": "@a:registry=https://pnpm.example\n//pnpm.example/:_authToken=secret1",
    ".yarnrc": 'registry "https://classic.example"',
    ".yarnrc.yml": "npmScopes:\n  a: { npmRegistryServer: 'https://yarn.example', npmAuthToken: secret2 }",
  };
  const variables = { COREPACK_NPM_REGISTRY: "https://corepack.example", COREPACK_NPM_TOKEN: "secret3" };
  const { hosts, headerFor } = await read("@npm", files, variables);
  const names = ["npm", "pnpm", "corepack", "classic", "yarn"];
  expect(hosts).toEqual(names.map((name) => `${name}.example:443`));
  expect(["pnpm", "yarn", "corepack"].map((name) => headerFor(`https://${name}.example/@a%2fb`))).toEqual(
    [1, 2, 3].map((n) => `Bearer secret${n}`),
  );
});

test("a token of Yarn's that names no server is for the public registry, and a scope's is for that scope", async () => {
  const scopes = "npmScopes:\n  a: { npmAuthToken: secret2 }\n  b: { npmAuthToken: secret3 }";
  const { headerFor } = await read("@npm", { ".yarnrc.yml": `npmAuthToken: secret1\n${scopes}` });
  const paths = ["@other%2fx", "@a%2fx", "@b/x/-/x-1.0.0.tgz"];
  expect(paths.map((path) => headerFor(`https://registry.yarnpkg.com/${path}`))).toEqual(
    [1, 2, 3].map((n) => `Bearer secret${n}`),
  );
});

test("pip's indexes, with credentials from a URL or from .netrc", async () => {
  const netrc = "machine a.example\n login bob\n password secret3\ndefault login all password secret4";
  const { hosts, inJail, headerFor } = await read("@pip", { ".pip/pip.conf": PIP_CONF, ".netrc": netrc });
  expect(hosts.toSorted()).toEqual(["a.example:443", "b.example:8080", "mirror.example:443"]);
  expect(inJail[".config/pip/pip.conf"]).toContain("index-url = https://mirror.example/repo/simple\n");
  expect(inJail[".config/pip/pip.conf"]).toMatch(/\[install\]\n(.*\n)*no-binary = lxml/);
  for (const path of ["repo/simple/a/", "repo/packages/a-1.tar.gz", "files/a-1-py3-none-any.whl"])
    expect(headerFor(`https://mirror.example/${path}`), path).toBe(basic("ann:secret#1"));
  expect(headerFor("https://mirror.example/team/code/archive.tar.gz")).toBeUndefined();
  expect(headerFor("https://a.example/simple/a/")).toBe(basic("bob:secret3"));
  expect(headerFor("http://b.example:8080/simple/a/")).toBeUndefined();
});

test("@pip has uv's indexes", async () => {
  const files = { ".config/uv/uv.toml": '[[index]]\nname = "our-own"\nurl = "https://uv.example/simple"' };
  const { hosts, headerFor } = await read("@pip", files, {
    PIP_CONFIG_FILE: "/dev/null",
    PIP_INDEX_URL: "https://pip.example/simple",
    UV_INDEX_OUR_OWN_USERNAME: "ann",
    UV_INDEX_OUR_OWN_PASSWORD: "secret1",
  });
  expect(hosts).toEqual(["pip.example:443", "uv.example:443"]);
  expect(headerFor("https://uv.example/simple/a/")).toBe(basic("ann:secret1"));
});

test("cargo's replaced source, and a registry with a token", async () => {
  const { hosts, headerFor } = await read("@cargo", {
    ".cargo/config.toml": CARGO_CONFIG,
    ".cargo/credentials.toml": '[registries.our-own]\ntoken = "secret1"',
  });
  expect(hosts).toEqual(["mirror.example:443", "own.example:443"]);
  for (const path of ["index/config.json", "index/se/rd/serde", "v1/crates/serde/1.0.0/download"])
    expect(headerFor(`https://own.example/cargo/${path}`), path).toBe("secret1");
  expect(headerFor("https://own.example/cargo/v1/me/tokens")).toBeUndefined();
});

test("go's list of proxies", async () => {
  const { hosts, inJail, headerFor } = await read("@go", { ".config/go/env": GO_ENV });
  expect(hosts).toEqual(["mirror.example:443", "second.example:443"]);
  expect(inJail[".config/go/env"]).toContain("=https://mirror.example/go|https://second.example/,direct\n");
  expect(headerFor("https://mirror.example/go/example.com/!a/@v/list")).toBe(basic("ann:secret1"));
});

test("a broken file stops its manager in the jail too, and does not open the public registry", async () => {
  const { hosts, inJail } = await read("@cargo", { ".cargo/config.toml": `${CARGO_CONFIG}[env` });
  expect(hosts).toEqual([]);
  expect(inJail[".cargo/config.toml"]).toContain(
    `could not parse ${join(process.env.HOME, ".cargo/config.toml")}`,
  );
});

test.each([
  ["@npm", ".npmrc", NPMRC],
  ["@pip", ".config/pip/pip.conf", PIP_CONF],
  ["@cargo", ".cargo/config.toml", CARGO_CONFIG],
  ["@go", ".config/go/env", GO_ENV],
])("%s means the same when Windows has saved %s", async (list, path, text) => {
  const { hosts, inJail } = await read(list, { [path]: text });
  const saved = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  for (const bytes of [Buffer.from(saved), Buffer.from(saved, "utf16le"), Buffer.from(text, "latin1")])
    expect(await read(list, { [path]: bytes })).toMatchObject({ hosts, inJail });
});
