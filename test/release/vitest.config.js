import { join } from "node:path";
import { defineConfig } from "vitest/config";

// These files end in `.release.ts`, so that `npm test` does not take them: they need the repository's history.
export default defineConfig({
  root: join(import.meta.dirname, "../.."),
  test: { include: ["test/release/*.release.ts"], testTimeout: 600_000, hookTimeout: 60_000 },
});
