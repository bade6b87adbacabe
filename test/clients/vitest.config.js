import { join } from "node:path";
import { defineConfig } from "vitest/config";

// These files end in `.clients.ts`, so that `npm test` does not take them.
export default defineConfig({
  root: join(import.meta.dirname, "../.."),
  test: {
    include: ["test/clients/*.clients.ts"],
    globalSetup: "test/clients/install.ts",
    testTimeout: 300_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
  },
});
