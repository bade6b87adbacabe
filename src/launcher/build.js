import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import standalone from "ajv/dist/standalone/index.js";
import esbuild from "esbuild";
import { BUILD_STAMP, root } from "./checkout.js";
import { licencesOf } from "./licences.js";
import { withoutNode } from "./undici-in-isolates.js";

const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const common = /** @satisfies {esbuild.BuildOptions} */ ({
  absWorkingDir: root,
  outdir: "dist",
  bundle: true,
  target: "node24",
  logLevel: "error",
  metafile: true,
  write: false,
});

/**
 * Turns imports of Node's own modules into `require`. An `import` also loads a module's lazy parts, such as a
 * whole HTTP client for `node:http`, which slows the start.
 * @type {esbuild.Plugin}
 */
const requireBuiltins = {
  name: "require-builtins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(node:.*|\w+)$/ }, ({ path, kind }) =>
      kind === "import-statement" && isBuiltin(path)
        ? { path, namespace: "builtin", sideEffects: false }
        : undefined,
    );
    onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
  },
};

/**
 * Libraries are bundled, since hundreds of small files load slowly. Only those that cannot be are listed as
 * dependencies. In a bundle, `import()` of a CommonJS library gives only its `default`.
 */
const forNode = /** @satisfies {esbuild.BuildOptions} */ ({
  ...common,
  platform: "node",
  format: "esm",
  mainFields: ["module", "main"],
  plugins: [requireBuiltins],
  // Minified, because Node keeps the source in memory. Names are kept for readable stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: "none",
  lineLimit: 200,
  // zod is a dependency only for the client's types.
  external: Object.keys(dependencies).filter((name) => name !== "zod"),
  // Stops ws from looking for its optional native modules, which are not installed.
  define: { "process.env.WS_NO_BUFFER_UTIL": "true", "process.env.WS_NO_UTF_8_VALIDATE": "true" },
  banner: { js: "const require = process.getBuiltinModule;" },
});

/** An isolate cannot import, so each of these bundles is one script. */
const forIsolates = /** @satisfies {esbuild.BuildOptions} */ ({
  ...common,
  platform: "neutral",
  mainFields: ["module", "main"],
  format: "iife",
  globalName: "exported",
  minifyWhitespace: true,
});

/** @type {esbuild.BuildOptions[]} */
const BUNDLES = [
  { ...forNode, entryPoints: { cli: "src/cli/main.ts" }, splitting: true },
  { ...forNode, entryPoints: { host: "sandbox/host-process/main.ts" }, splitting: true },
  {
    ...forNode,
    entryPoints: {
      client: "src/client/index.ts",
      tool: "src/tool.ts",
      worker: "sandbox/guest/worker-thread.ts",
      crypto: "sandbox/host-process/crypto/main.ts",
      "merge-lines": "sandbox/files/merge/lines.ts",
      "screen-thread": "runtime/screens/screen-thread.ts",
      "file-tasks": "sandbox/files/disk/tasks/tasks.ts",
    },
  },
  // A plan's first command waits for this one, and Node starts a script sooner than a module.
  {
    ...common,
    platform: "node",
    entryPoints: ["sandbox/guest/socket-maker.ts"],
    outExtension: { ".js": ".cjs" },
  },
  // A jail sees no package.json beside these, so their names have to say that they are modules.
  {
    ...forNode,
    entryPoints: ["sandbox/guest/terminal-relay.ts", "sandbox/guest/wrap-relay.ts"],
    outExtension: { ".js": ".mjs" },
  },
  {
    ...common,
    entryPoints: ["sandbox/guest/hide-proxy-warning.ts"],
    target: "node10",
    outExtension: { ".js": ".cjs" },
  },
  metaSchema("draft7", Ajv),
  metaSchema("draft2020", Ajv2020),
  // Every isolate keeps a copy of this one's text.
  { ...forIsolates, minify: true, entryPoints: { "isolate-prelude": "sandbox/guest/isolate/prelude.ts" } },
  {
    ...forIsolates,
    entryPoints: {
      "isolate-text": "sandbox/guest/isolate/web-text.ts",
      "isolate-url": "sandbox/guest/isolate/web-url.ts",
      "isolate-clone": "sandbox/guest/isolate/web-clone.ts",
      "isolate-encodings": "sandbox/guest/isolate/encodings.ts",
      "isolate-blob": "sandbox/guest/isolate/web-blob.ts",
      "isolate-crypto": "sandbox/guest/isolate/web-crypto.ts",
      "isolate-streams": "sandbox/guest/isolate/web-streams.ts",
    },
  },
  { ...forIsolates, ...withoutNode, entryPoints: { "isolate-http": "sandbox/guest/isolate/web-http.ts" } },
  {
    ...common,
    outdir: "dist/web",
    entryPoints: {
      page: "src/web/main.tsx",
      syntax: "src/web/review/syntax.ts",
      index: "src/web/index.html",
      icon: "src/web/icon.svg",
    },
    loader: { ".html": "copy", ".svg": "copy" },
    target: "es2023",
    format: "esm",
    minify: true,
  },
];

export async function build() {
  const bundles = await Promise.all(BUNDLES.map((options) => esbuild.build(options)));
  for (const { path, contents } of bundles.flatMap(({ outputFiles }) => outputFiles ?? []))
    publish(path, contents);
  const tools = await bundleTools();
  publish(join(root, "dist/tools.json"), JSON.stringify(tools));
  const sources = [
    ...tools.flatMap(({ bundle }) => bundle.sources),
    ...bundles.flatMap(({ metafile }) => Object.keys(metafile?.inputs ?? {})),
  ];
  publish(join(root, "dist/LICENSES.txt"), licencesOf(sources));
  writeFileSync(join(root, BUILD_STAMP), "");
}

/**
 * Precompiles the validator that checks a JSON Schema against its draft. Ajv would otherwise take a tenth of
 * a second to compile it at run time.
 * @param {string} draft
 * @param {typeof Ajv} Dialect
 */
function metaSchema(draft, Dialect) {
  const ajv = new Dialect({ code: { source: true }, verbose: true, ownProperties: true });
  const contents = standalone.default(ajv, ajv.getSchema(String(ajv.defaultMeta())));
  return /** @satisfies {esbuild.BuildOptions} */ ({
    ...common,
    stdin: { contents, resolveDir: root },
    outdir: undefined,
    outfile: `dist/${draft}.cjs`,
    platform: "node",
    minify: true,
  });
}

/** @returns {ReturnType<typeof import("../../runtime/tools/prebuild.ts").prebuildTools>} */
async function bundleTools() {
  const outfile = join(root, `dist/prebuild-${process.pid}.js`);
  const entryPoints = ["runtime/tools/prebuild.ts"];
  await esbuild.build({ ...forNode, entryPoints, outdir: undefined, outfile, target: "node20", write: true });
  try {
    return await (await import(pathToFileURL(outfile).href)).prebuildTools(root);
  } finally {
    rmSync(outfile);
  }
}

/**
 * Writes by a rename, because several commands may build at once and none may read half a file.
 * @param {string} file
 * @param {string | Uint8Array} content
 */
function publish(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.${process.pid}`, content);
  renameSync(`${file}.${process.pid}`, file);
}
