// Installs the package outside the checkout, in each way that docs/guide/install.md gives, and uses it.
// Arguments narrow the matrix: `npm run check:package -- 24 26 pack local`.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { install, nodeFor, SOURCES } from "./install.ts";
import { USES } from "./uses.ts";

/** `old` is the older Node on PATH, with its npm. */
const AXES = [["24", "26", "20", "old"], Object.keys(SOURCES), ["local", "global"]];

const words = process.argv.slice(2);
const stranger = words.find((word) => !AXES.flat().includes(word));
if (stranger) {
  console.error(`"${stranger}" picks no cell. The words are: ${AXES.flat().join(" ")}`);
  process.exit(2);
}
const [nodes, sources, scopes] = AXES.map((axis) =>
  axis.some((word) => words.includes(word)) ? axis.filter((word) => words.includes(word)) : axis,
);

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "toolward-package-")));
const rows = [];
let site = null;
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => cleanUp().then(() => process.exit(1)));
try {
  for (const source of sources) {
    const spec = await SOURCES[source](scratch);
    for (const name of nodes) {
      const node = await nodeFor(name);
      if (!node) console.error("There is no older Node on PATH, so the `old` cells are left out.");
      for (const scope of node ? scopes : []) {
        console.error(`Node ${node.version}, ${source}, ${scope}`);
        const results = await checkCell(mkdtempSync(join(scratch, "cell-")), node, spec, scope);
        rows.push({ node: node.version, npm: node.npm, source, scope, ...results });
      }
    }
  }
} finally {
  await cleanUp();
}
if (rows.length === 0) process.exit(1);
const heads = Object.keys(rows.reduce((all, row) => Object.assign(all, row), {}));
for (const cells of [
  heads,
  heads.map(() => "---"),
  ...rows.map((row) => heads.map((head) => row[head] ?? "")),
])
  console.log(`| ${cells.join(" | ")} |`);

async function cleanUp() {
  await site?.remove();
  rmSync(scratch, { recursive: true, force: true });
}

async function checkCell(folder, node, spec, scope) {
  const results = {};
  const attempt = async (name, step) => {
    try {
      results[name] = (await step()) ?? "ok";
    } catch (error) {
      console.error(`${name}:`, error);
      results[name] = "FAILED";
      process.exitCode = 1;
    }
  };
  await attempt("install", async () => {
    site = await install(folder, node, spec, scope);
    return `${site.size_mb} MB`;
  });
  if (site) for (const [name, use] of Object.entries(USES)) await attempt(name, () => use(site));
  await site?.remove();
  site = null;
  return results;
}
