// The programs on the user's PATH run in the jail, and the files around them stay out of it.
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addToHome, compileProgram, copyPython, userHome } from "../../support/user-home.ts";
import { agentIn, sh, startInWorkspace } from "../../support/workspace.ts";

const says = (text) => `#!/bin/sh\necho ${text}`;
/** Every file below `home` that the jail can read the word SECRET from. */
const leaks = (agent, home) => agent.shell(`grep -rlsI SECRET ${home}; true`);

test("the user's Node from nvm comes before Toolward's, with its packages and headers, read-only", async () => {
  const version = ".config/nvm/versions/node/v18.1.0";
  const { home, env } = userHome(
    {
      ".config/nvm/.git/config": "SECRET",
      [`${version}/bin/npm`]: "-> ../lib/node_modules/npm/cli",
      [`${version}/lib/node_modules/npm/cli`]: '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/version"',
      [`${version}/lib/node_modules/npm/version`]: "9.0.0\n",
      [`${version}/lib/node_modules/npm/npmrc`]: "SECRET",
      [`${version}/include/node/node.h`]: "header\n",
      [`${version}/etc/npmrc`]: "SECRET",
      ".npmrc": "SECRET",
    },
    [`${version}/bin`],
  );
  compileProgram(join(home, version), "node", "v18.1.0");
  const { agent } = await startInWorkspace({ a: "found" }, { env });
  expect(await agent.shell(`node -v; npm -v; cat ${home}/${version}/include/node/node.h`)).toBe(
    "v18.1.0\n9.0.0\nheader\n",
  );
  expect(await leaks(agent, home)).toBe("");
  expect((await agent.run("shell.exec", { command: `touch ${home}/${version}/bin/x` })).stderr).toMatch(
    /Read-only/,
  );
  expect(JSON.stringify(await agent.run("fs.search", { pattern: "found" }))).toContain("found");
});

test("the shims of pyenv, rustup and mise choose the user's versions, without their credentials", async () => {
  const { home, env } = userHome(
    {
      ".pyenv/shims/python": '#!/bin/sh\nexec "~/.pyenv/libexec/pyenv" python',
      ".pyenv/libexec/pyenv":
        '#!/bin/sh\n"$0-rehash" && exec "$PYENV_ROOT/versions/$(cat "$PYENV_ROOT/version")/bin/$1"',
      ".pyenv/libexec/pyenv-rehash": "#!/bin/sh\ntouch ~/.pyenv/shims/.pyenv-shim",
      ".pyenv/version": "3.9.1",
      ".pyenv/versions/3.9.1/bin/python": says("3.9.1"),
      ".pyenv/versions/3.9.1/pip.conf": "SECRET",
      ".cargo/bin/rustup": '#!/bin/sh\nexec "$RUSTUP_HOME/toolchains/$RUSTUP_TOOLCHAIN/bin/$(basename "$0")"',
      ".cargo/bin/cargo": "-> rustup",
      ".cargo/credentials.toml": "SECRET",
      ".cargo/config.toml": "SECRET",
      ".rustup/toolchains/beta/bin/cargo": says("cargo beta"),
      ".local/bin/mise":
        '#!/bin/sh\ncat "$HOME/.config/mise/config.toml"; exec "$MISE_DATA_DIR/installs/go/1.2/bin/go"',
      ".local/share/mise/shims/go": "-> ~/.local/bin/mise",
      ".local/share/mise/installs/go/1.2/bin/go": says("go 1.2"),
      ".local/share/keyrings/login": "SECRET",
      ".config/mise/config.toml":
        '[tools]\ngo = { version = "1.2", token = "SECRET" }\n[env]\nKEY = "SECRET"',
    },
    [".pyenv/shims", ".cargo/bin", ".local/share/mise/shims", ".local/bin"],
  );
  const { agent } = await startInWorkspace(
    {},
    { env: { ...env, RUSTUP_TOOLCHAIN: "beta", MISE_GITHUB_TOKEN: "SECRET" } },
  );
  expect(await agent.shell("python; cargo; go")).toMatch(
    /^3\.9\.1\ncargo beta\n\[tools]\ngo = "1\.2"\n+go 1\.2\n$/,
  );
  expect(await leaks(agent, `${home} ~ /proc/self/environ`)).toBe("");
});

test("a conda environment is shown whole, less its settings and its record of channels", async () => {
  const { home, env } = userHome(
    {
      "conda/bin/tool": "#!/bin/sh\ncat ~/conda/ssl/data",
      "conda/ssl/data": "data",
      "conda/.condarc": "SECRET",
      "conda/conda-meta/history": "SECRET",
      "conda/pkgs/urls.txt": "SECRET",
      "conda/envs/other/conda-meta/state": "SECRET",
    },
    ["conda/bin"],
  );
  const { agent } = await startInWorkspace({}, { env });
  expect(await agent.shell("tool")).toBe("data");
  expect(await leaks(agent, home)).toBe("");
});

test("a workspace's .venv runs on a Python that is not on PATH, and a forged one shows nothing", async () => {
  const { home, env } = userHome({
    "notes/bin/python3": says("no"),
    "notes/lib/diary": "SECRET",
    ".ssh/id": "SECRET",
  });
  copyPython(join(home, "python"));
  const { agent, workspace } = await startInWorkspace({}, { env });
  sh(workspace, `${home}/python/bin/python3 -m venv --without-pip .venv`);
  addToHome(workspace, {
    "forged/pyvenv.cfg": `home = ${home}/notes/bin`,
    "forged/bin/python": `-> ${home}/.ssh/id`,
    "forged/lib": `-> ${home}/.ssh`,
  });
  expect(await agent.shell(".venv/bin/python -c 'import sys; print(sys.base_prefix)'")).toBe(
    `${home}/python\n`,
  );
  expect(await leaks(agent, home)).toBe("");
});

test("a PATH that names the home, a project or the Toolward home shows programs and nothing else", async () => {
  const { home, env } = userHome(
    {
      loose: says("loose"),
      diary: "SECRET",
      "lib/notes": "SECRET",
      "bin/linked": "-> ../project/scripts/linked",
      "bin/key": "-> ../.ssh/id",
      "bin/everything": "-> ..",
      "bin/.env": "SECRET",
      "bin/api-token.txt": "SECRET",
      "bin/owners-only": "SECRET",
      ".ssh/id": "SECRET",
      "project/package.json": "SECRET",
      "project/lib/source": "SECRET",
      "project/scripts/linked": says("linked"),
      "project/bin/built": says("built"),
      "code/run": says("run"),
      "code/other/.git/HEAD": "SECRET",
      ".toolward/bin/planted": says("SECRET"),
    },
    [".", "bin", "project/bin", "code", ".toolward", ".toolward/bin", "missing"],
  );
  chmodSync(join(home, "bin/owners-only"), 0o600);
  symlinkSync(home, `${home}-link`);
  onTestFinished(() => rmSync(`${home}-link`));
  const options = {
    env: { ...env, PATH: `/::relative:${home}-link/bin:${env.PATH}` },
    home: join(home, ".toolward"),
  };
  const { agent } = await startInWorkspace({}, options);
  expect(await agent.shell(`loose; linked; built; run; ls -A ${home}`)).toBe(
    "loose\nlinked\nbuilt\nrun\nbin\ncode\nloose\nproject\n",
  );
  expect(await leaks(agent, home)).toBe("");
});

test("the next jail sees what was installed, removed and logged in to since the last", async () => {
  const { home, env } = userHome({ "tool/run": says("tool"), "old/bin/old": says("old") }, [
    "tool",
    "old/bin",
    "new/bin",
  ]);
  const { daemon, agent, workspace } = await startInWorkspace({}, { env });
  const inNewJail = async (command) => (await agentIn(daemon, workspace)).shell(command);
  expect(await agent.shell("run; old")).toBe("tool\nold\n");
  addToHome(home, { "tool/credentials": "SECRET" });
  expect(await inNewJail(`cat ${home}/tool/credentials`)).toBe("");
  rmSync(join(home, "old"), { recursive: true });
  addToHome(home, { "new/bin/new": says("new") });
  expect(await inNewJail("new")).toBe("new\n");
});

test("jail.read_paths shows a toolchain's folder without its credentials, unless it names them", async () => {
  const { home, env } = userHome(
    {
      ".cargo/bin/cargo": says("cargo"),
      ".cargo/data": "data\n",
      ".cargo/credentials.toml": "SECRET",
      ".cargo/.netrc": "named\n",
    },
    [".cargo/bin"],
  );
  const config = { jail: { read_paths: ["~/.cargo", "~/.cargo/.netrc"] } };
  const { agent } = await startInWorkspace({}, { env, config });
  expect(await agent.shell(`cd ${home}/.cargo; cat data .netrc credentials.toml`)).toBe("data\nnamed\n");
});

test("a file that settings or a private key were read from is empty in any shown folder", async () => {
  const { home, env } = userHome(
    {
      "conda/bin/tool": says("tool"),
      "conda/conda-meta/history": "",
      "conda/ssl/office.pem": "-----BEGIN PRIVATE KEY-----\nSECRET\n-----END PRIVATE KEY-----\n",
      "bin/work.npmrc": "//a.example/:_authToken=SECRET",
      ".cargo/config.toml": '[registries.a]\nindex = "sparse+https://a.example/"\ntoken = "SECRET"',
      ".cargo/data": "data\n",
    },
    ["conda/bin", "bin"],
  );
  env.REQUESTS_CA_BUNDLE = join(home, "conda/ssl/office.pem");
  env.NPM_CONFIG_USERCONFIG = join(home, "bin/work.npmrc");
  const { agent } = await startInWorkspace({}, { env, config: { jail: { read_paths: ["~/.cargo"] } } });
  expect(await agent.shell(`tool; cat ${home}/.cargo/data ${home}/bin/work.npmrc`)).toBe("tool\ndata\n");
  expect(await leaks(agent, home)).toBe("");
});

test("secrets below a folder of PATH are covered, and what its programs need is not", async () => {
  const many = Array.from({ length: 60 }, (_, index) => [`bin/many/${index}.key`, "SECRET"]);
  const { home, env } = userHome(
    {
      "bin/.private/a": "SECRET",
      "bin/passwords/a": "SECRET",
      "bin/owners-only/a": "SECRET",
      "bin/data/client.key": "SECRET",
      "bin/data/owners-only": "SECRET",
      "bin/data/.private/a": "SECRET",
      "bin/data/tokenizer.py": "code\n",
      "bin/linked": "-> .apps/linked",
      "bin/.apps/linked": says("linked"),
      "bin/.apps/.env": "SECRET",
      ...Object.fromEntries(many),
      "pnpm/pnpm": '#!/bin/sh\ncat "$(dirname "$0")/.tools/version"',
      "pnpm/.tools/version": "10\n",
      "pnpm/store/v10/files/ab/cd": "SECRET",
    },
    ["bin", "pnpm"],
  );
  chmodSync(join(home, "bin/owners-only"), 0o700);
  chmodSync(join(home, "bin/data/owners-only"), 0o600);
  const { agent } = await startInWorkspace({}, { env });
  expect(await agent.shell(`linked; pnpm; cat ${home}/bin/data/tokenizer.py; ls ${home}/bin/many`)).toBe(
    "linked\n10\ncode\n",
  );
  expect(await leaks(agent, home)).toBe("");
});

test("/etc is enough for the host's name, services and the user's name", async () => {
  const { agent } = await startInWorkspace({});
  const python = "from socket import *; print(gethostbyname(gethostname()), getservbyname('https'))";
  expect(await agent.shell(`/usr/bin/python3 -c "${python}"`)).toBe("127.0.0.1 443\n");
  expect(await agent.shell("id -un; getent passwd $USER | cut -d: -f6")).toBe(
    `${sh("/", "id -un")}/tmp/home\n`,
  );
});
