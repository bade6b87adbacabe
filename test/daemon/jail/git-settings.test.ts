// git in the jail has the user's settings, less their credentials.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitUser } from "../../support/git.ts";
import { scratch, writeFiles } from "../../support/system.ts";

test("git commits with no config at all, and `git config --global` lasts for the plan alone", async () => {
  const user = await gitUser({});
  const workspace = scratch({ a: "" });
  const agent = await user.agentIn(workspace);
  await agent.shell("git init -q -b main && git add a && git commit -qm one");
  await agent.shell("git config --global user.name Changed");
  expect(await agent.shell("git commit -qm two --allow-empty; git log --format='%an %ae'")).toBe(
    "Changed agent@toolward.invalid\nToolward agent agent@toolward.invalid\n",
  );
  expect(existsSync(join(user.home, ".gitconfig"))).toBe(false);
  expect(await (await user.agentIn(workspace)).shell("git config user.name")).toBe("Toolward agent\n");
});

test("git gives the answers that it gives outside, under the user's own settings", async () => {
  const workspace = scratch({ "a.txt": "a\r\n", "x.swp": "", "b.dat": "b\n" });
  const config = String.raw`
    [user]
      name = "Zoë \"Z\" O'Neil"
      email = home@example.com
    [includeIf "gitdir:${workspace}/"]
      path = work.inc
    [includeIf "gitdir:/elsewhere/"]
      path = other.inc
    [alias]
      hello = "!f() { printf 'a\\tb; #%s\n' \"$1\"; }; f"
    [core]
      autocrlf = input
      safecrlf = false
      excludesFile = ~/my-ignore
    [init]
      defaultBranch = trunk
    [rerere]
      enabled
    [safe]
      directory = /srv/one
      directory = /srv/two
  `;
  const user = await gitUser({
    ".gitconfig": config,
    "work.inc": "[user]\nemail = work@example.com\n",
    "other.inc": "[user]\nemail = other@example.com\n",
    "team.inc": "[alias]\nteam = !echo team\n",
    "my-ignore": "*.swp\n",
    ".config/git/attributes": "*.dat -diff\n",
    system: "[alias]\nsys = !echo system\n",
  });
  user.sh(workspace, "git init -q; git config include.path ~/team.inc");
  const questions = `git status --short; git hello you; git sys; git team; git check-attr diff b.dat
    git hash-object a.txt; git config --global user.name; git config --bool rerere.enabled
    git config --get-all safe.directory; git var GIT_AUTHOR_IDENT | cut -d'>' -f1
    cd $(mktemp -d); git init -q; git branch --show-current; rm -r $PWD`;
  const outside = user.sh(workspace, questions);
  expect(outside).toMatch(/O'Neil <work@example.com\ntrunk/);
  const agent = await user.agentIn(workspace);
  expect(await agent.shell(questions)).toBe(outside);
  await agent.shell("git config --global user.name Changed");
  expect(readFileSync(join(user.home, ".gitconfig"), "utf8")).toBe(config);
});

test("no credential in the user's git settings reaches the jail, and signing is off", async () => {
  const settings = `
    [user]
      signingKey = SECRET
    [commit]
      gpgSign = true
    [credential]
      helper = "!echo password=SECRET"
    [http "https://example.com/"]
      extraHeader = X-Key: SECRET
    [url "https://me:SECRET@example.com/"]
      insteadOf = ex:
    [url "https://SECRET@example.org/"]
      insteadOf = org:
    [url "git@example.net:"]
      insteadOf = https://example.net/
    [github]
      oauth = SECRET
    [sendemail]
      smtpPass = SECRET
    [lfs]
      url = https://example.com/lfs?sig=SECRET
    [alias]
      api = !curl -H 'Authorization: Bearer SECRET' https://example.com
      up = push https://me:p@SECRET@example.com/r
  `;
  const user = await gitUser({ ".gitconfig": settings, system: settings, ".ssh/key": "SECRET\n" });
  const workspace = scratch();
  user.sh(workspace, "git init -q; git config commit.gpgSign true; git config core.excludesFile ~/.ssh/key");
  const agent = await user.agentIn(workspace);
  expect(await agent.shell("git config --list; env; grep -r '' ~ /etc/gitconfig")).not.toContain("SECRET");
  const urls = "for it in ex:a org:b https://example.net/c; do git ls-remote --get-url $it; done";
  expect(await agent.shell(urls)).toBe(
    "https://example.com/a\nhttps://example.org/b\nhttps://example.net/c\n",
  );
  await agent.shell("git commit -qm one --allow-empty");
});

test("the git tools keep their form under settings that change git's output", async () => {
  const user = await gitUser({
    ".gitconfig":
      "[diff]\nnoprefix\nexternal = false\n[color]\ndiff = always\n[i18n]\nlogOutputEncoding = latin1",
  });
  const workspace = scratch({ a: "1\n" });
  user.sh(workspace, "git init -q; git add a; git commit -qm café");
  const agent = await user.agentIn(workspace);
  await agent.write("a", "2\n");
  expect((await agent.run("git.diff")).patch).toMatch(/^diff --git a\/a b\/a\n/);
  expect((await agent.run("git.log")).commits).toMatchObject([{ subject: "café" }]);
});

test("with a broken git config commands still run, and the git tools name the file", async () => {
  const user = await gitUser({ ".gitconfig": "[user" });
  const agent = await user.agentIn(scratch());
  expect((await agent.submit("git.status")).error.message).toMatch(
    /bad config line \d in file .*\.gitconfig/,
  );
});

test("a file that the settings name is copied only up to its limit", async () => {
  const user = await gitUser({ ".config/git/attributes": "* text\n" });
  writeFiles(user.home, { ".config/git/ignore": "#".repeat(2 ** 20 + 1) });
  expect(await (await user.agentIn(scratch())).shell("ls ~/.config/git")).toBe("attributes\n");
});

test("signing is off in a repository below the workspace too", async () => {
  const user = await gitUser({});
  const workspace = scratch();
  user.sh(workspace, "git init -q a; cd a; git config commit.gpgsign true; git config tag.gpgsign true");
  const agent = await user.agentIn(workspace);
  expect(await agent.shell("cd a; git commit -qm x --allow-empty && git tag -m x v1 && git tag")).toBe(
    "v1\n",
  );
});
