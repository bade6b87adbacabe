// `npm run test:quick`: the tests that start no process, and a few daemon tests of each main part.
import { defineConfig } from "vitest/config";
import all from "../vitest.config.js";

const DAEMON_TESTS = [
  "gate/{approvals,money}",
  "policy/{order,rules}",
  "files/file-tools",
  "tools/isolate",
  "mcp/face",
  "upkeep/stored-homes",
  "docs/references",
];

export default defineConfig({
  test: {
    ...all.test,
    include: [
      "test/{unit,mutation,package}/**/*.test.ts",
      ...DAEMON_TESTS.map((name) => `test/daemon/${name}.test.ts`),
    ],
  },
});
