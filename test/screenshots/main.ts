// `npm run screenshots -- FOLDER`. The harness cleans up through vitest's hooks, so the pictures are taken in a test.
import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { startVitest } from "vitest/node";

const [folder, ...rest] = process.argv.slice(2);
if (!folder || rest.length > 0) {
  console.error("Name one folder for the pictures: npm run screenshots -- FOLDER");
  process.exit(2);
}
process.env.SCREENSHOTS = resolve(folder);
mkdirSync(process.env.SCREENSHOTS, { recursive: true });
await startVitest("test", [], { run: true, include: ["test/screenshots/*.screenshots.ts"] });
