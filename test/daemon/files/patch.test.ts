// `plan diff --patch` gives a patch that git takes whole, or an error that names the files.

import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { describeTree, GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const BEFORE = String.raw`
  printf 'caf\xe9\nsame\n' > latin1; printf 'a\r\nb\r\n' > crlf; printf 'a\nb' > unended; echo a > ended
  seq 300000 > large; seq 9000 > tangled; seq 50 > renamed; seq 60 99 > $'odd "old"\n'
  for name in changed deleted moved; do { printf '\0'; head -c 5000 /dev/urandom; } > $name.bin; done
  touch empty-gone filled; echo x > emptied; echo x > script; echo x > to-link; echo x > to-folder
  ln -s crlf link; ln -s crlf link-gone; ln -s crlf to-file; mkdir was-folder; echo y > was-folder/x
  echo out > .gitignore`;
const CHANGE = String.raw`
  printf 'th\xe9\nsame\n' > latin1; printf 'a\r\nc\r\n' > crlf; printf 'a\nb\nc' > unended; printf a > ended
  sed -i 's/^1234.$/edit\r/' large; seq 400000 > large-new; seq 9000 | tac > tangled
  mv renamed 'new name'; echo 51 >> 'new name'; chmod +x 'new name'; mv odd* $'odd \xff\t\\'
  printf more >> changed.bin; rm deleted.bin; mv moved.bin é.bin; head -c 3000001 /dev/urandom > new.bin
  rm empty-gone; touch empty-new; echo z > filled; : > emptied; chmod +x script
  ln -sf crlf to-link; ln -sfn $'\xff' link; rm link-gone to-file to-folder; echo file > to-file
  mkdir to-folder; echo inside > to-folder/x; rm -r was-folder; echo now > was-folder
  mkdir out; echo ignored > out/x`;

/** Applies the plan's patch to a copy of the workspace, and gives the copy. */
async function patchedCopy(daemon, { id }, workspace, ...flags) {
  const { code, stdout, stderr } = await daemon.cli(["plan", "diff", id, "--patch", ...flags], {
    encoding: "buffer",
  });
  expect([code, `${stderr}`]).toEqual([0, ""]);
  const [copy, saved] = [scratch(), scratch({ patch: stdout })];
  sh(copy, `cp -a ${workspace}/. . && git apply --whitespace=nowarn ${saved}/patch`);
  return copy;
}

test("git apply makes of the patch just what an apply makes of the plan", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({});
  sh(workspace, BEFORE);
  await agent.shell(CHANGE);
  const copy = await patchedCopy(daemon, agent, workspace);
  const withoutIgnored = await patchedCopy(daemon, agent, workspace, "--skip-ignored");
  expect((await agent.call("plan.patch", { id: agent.id })).next_cursor).toBeDefined();
  const { patch_base64 } = await agent.call("plan.patch", { id: agent.id, paths: ["large"] });
  expect(patch_base64.length).toBeLessThan(1000);

  await agent.apply();
  expect(describeTree(copy)).toBe(describeTree(workspace));
  sh(workspace, "rm -r out");
  expect(describeTree(withoutIgnored)).toBe(describeTree(workspace));
});

test("a binary patch fits a repository that names its objects by SHA-256", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ bin: "\0old" });
  sh(workspace, `${GIT} init -q --object-format=sha256 .`);
  await agent.write("bin", "\0new");
  expect(sh(await patchedCopy(daemon, agent, workspace), "cat bin")).toBe("\0new");
});

test("what a patch cannot hold is named: a file in an error with no patch, and an empty folder in a remark", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ gone: Buffer.alloc(100, "text\n") });
  const patch = (...paths) => daemon.cli(["plan", "diff", agent.id, ...paths, "--patch"]);
  const refusal = (text) => ({
    code: expect.toSatisfy((code) => code > 0),
    stdout: "",
    stderr: expect.stringContaining(text),
  });
  await agent.shell(`echo a > a; mkdir empty; touch 'git~1'; rm gone
    truncate -s ${LIMITS.patch_file_bytes} at; truncate -s ${LIMITS.patch_file_bytes + 1} past`);
  const outcome = async (...paths) =>
    patch(...paths).then(({ code, stdout, stderr }) => ({ code, stdout, stderr }));
  expect(await outcome()).toEqual(refusal("bytes: past."));
  expect(await outcome("a", "git~1")).toEqual(refusal("git refuses: git~1."));
  expect(await outcome("at", "empty")).toEqual({
    code: 0,
    stdout: expect.stringContaining("GIT binary patch"),
    stderr: expect.stringContaining("leaves out 1 change: empty\n"),
  });
  sh(workspace, "echo mine > gone");
  expect(await outcome("a", "gone")).toEqual(refusal("since changed: gone."));
});
