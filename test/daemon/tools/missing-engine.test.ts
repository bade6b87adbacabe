import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, scratch } from "../../support/system.ts";

test("where isolated-vm has no binary, doctor's tool fails, and doctor says how to build one", async () => {
  // Its loader then looks for the binary in that empty folder.
  const env = { ...process.env, ISOLATED_VM_PREBUILD: scratch(), TOOLWARD_HOME: join(scratch(), "home") };
  const { code, json } = await runCli(["doctor", "--json"], { cwd: scratch(), env });
  expect(code).toBe(1);
  expect(json.checks.filter(({ result }) => result === "fail")).toEqual([
    {
      name: "tools",
      result: "fail",
      detail: expect.stringContaining(`isolated-vm cannot be loaded by Node ${process.version}`),
      remedy: expect.stringMatching(/cd ".*isolated-vm" && npm run rebuild/),
    },
  ]);
});
