import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { addToHome, userHome } from "../../support/user-home.ts";
import { startInWorkspace } from "../../support/workspace.ts";

test("only so many of a workspace's folders are looked at for a virtual environment", async () => {
  const environments = ["x-last", "y-further"];
  const { home, env } = userHome({});
  const before = Array.from({ length: LIMITS.environment_candidates - 1 }, (_, index) => [`${index}`, ""]);
  const files = Object.fromEntries(before);
  for (const name of environments) {
    addToHome(join(home, name), { "bin/python3": "#!/bin/sh", "lib/python3.12/os.py": "" });
    files[`${name}/pyvenv.cfg`] = `home = ${home}/${name}/bin`;
  }
  const { agent } = await startInWorkspace(files, { env });
  expect(await agent.shell(`ls ${home}`)).toBe("x-last\n");
});
