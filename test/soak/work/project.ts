// An agent's workspace: a small git repository, which stays the same size however long it is worked in.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { writeFiles } from "../../support/system.ts";

export const MODULES = 40;

export const moduleText = (label) =>
  `// ${label}\n${Array.from({ length: 60 }, (_, line) => `export const value${line} = ${line};\n`).join("")}`;

const FILES = {
  ".gitignore": "node_modules\n",
  ...Object.fromEntries(
    Array.from({ length: MODULES }, (_, index) => [`src/m${index}.js`, moduleText(index)]),
  ),
  "serve.mjs": `import { createServer } from "node:http";
const server = createServer((_, reply) => reply.end("served"));
server.listen(0, "127.0.0.1", () => console.log("Listening on " + server.address().port));\n`,
};

const asUser = (daemon, cwd, script) =>
  promisify(execFile)("bash", ["-ec", script], { cwd, env: daemon.env });

export async function makeProject(daemon, name) {
  const folder = join(daemon.folder, "projects", name);
  writeFiles(folder, FILES);
  await asUser(daemon, folder, "git init -q; git add .; git commit -qm Begin");
  return folder;
}

/** What the user does after an apply: drops its branches and its install, and commits the rest. */
export const tidyProject = (daemon, folder) =>
  asUser(
    daemon,
    folder,
    `git for-each-ref --format='delete %(refname)' refs/heads/toolward | git update-ref --stdin
    rm -rf node_modules; git add .; git -c gc.auto=0 commit -qm Review --allow-empty`,
  );
