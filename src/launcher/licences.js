import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { root } from "./checkout.js";

/**
 * The licence texts that must ship with the bundled libraries.
 * @param {string[]} sources the files that were bundled
 */
export function licencesOf(sources) {
  const folders = sources.flatMap(
    (file) => /^(?!\(disabled\)).*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [],
  );
  const notices = [...new Set(folders)].map((folder) => licenceOf(resolve(root, folder)));
  return [...new Set(notices)].sort().join(`\n\n${"-".repeat(80)}\n\n`);
}

/** @param {string} folder */
function licenceOf(folder) {
  const read = (/** @type {string} */ file) => readFileSync(join(folder, file), "utf8").trim();
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map(read)].join("\n\n");
}
