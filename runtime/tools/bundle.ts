import { isBuiltin } from "node:module";
import { dirname, resolve, sep } from "node:path";
import type esbuild from "esbuild";
import { HOOKS_GLOBAL } from "../../sandbox/contract/messages.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../base/limits.ts";
import type { LocalManifest } from "./manifest.ts";

export interface Bundle {
  code: string;
  sourceMap: string;
  /** Every file that went in. */
  sources: string[];
}

const BANNER = '(async () => { "use strict";';
/** A needless match only makes the tool's `await` a little slower. */
const GLOBAL_FETCH = /(?<!\bctx\.)\bfetch\b/;

const BY_RUNTIME: Record<LocalManifest["runtime"], esbuild.BuildOptions> = {
  // One function expression, so that top-level `await` works and nothing runs until it is called.
  isolate: {
    platform: "browser",
    conditions: ["worker", "module"],
    banner: { js: BANNER },
    footer: { js: "})" },
    supported: { "import-meta": false, "dynamic-import": false },
  },
  // Packages are left to Node, which can load their native parts.
  worker: {
    platform: "node",
    packages: "external",
    banner: {
      js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);',
    },
  },
};

/** Loaded at first use: a daemon with only the built-in tools never needs it. */
let bundler: typeof esbuild | undefined;

/** Bundles a tool without running any of it. `home` is what an isolate's bundle may take nothing from. */
export async function bundleTool(
  entry: string,
  { runtime, grants }: LocalManifest,
  home: string,
): Promise<Bundle> {
  const folder = dirname(entry);
  const from = JSON.stringify(entry);
  bundler ??= (await import("esbuild")).default;
  const { outputFiles, metafile } = await bundler
    .build({
      ...BY_RUNTIME[runtime],
      stdin: {
        contents: `import * as hooks from ${from}; import { execute } from ${from};
          globalThis.${HOOKS_GLOBAL} = { ...hooks, execute };`,
        resolveDir: folder,
      },
      absWorkingDir: folder,
      outfile: "bundle.js",
      bundle: true,
      format: "esm",
      target: "es2024",
      sourcemap: "external",
      sourcesContent: false,
      metafile: true,
      write: false,
      logLevel: "silent",
    })
    .catch((failure: esbuild.BuildFailure) => {
      throw failure.errors
        ? new Error(
            failure.errors
              .slice(0, 5)
              .map((error) => describe(error, entry))
              .join("\n"),
          )
        : failure;
    });

  const [sourceMap = "", code = ""] = [".map", ".js"].map(
    (end) => outputFiles.find(({ path }) => path.endsWith(end))?.text,
  );
  if (code.length > LIMITS.bundle_bytes)
    throw new Error(`${entry}: bundles to more than ${LIMITS.bundle_bytes} bytes`);
  const sources = Object.keys(metafile.inputs)
    .filter((input) => !/^(<|\(disabled\)|data:)/.test(input))
    .map((input) => resolve(folder, input));
  const stranger =
    runtime === "isolate" && sources.find((source) => isOutOfReach(source, dirname(folder), home));
  if (stranger) throw new Error(`${entry}: imports ${stranger}, and a sandboxed tool may not read that file`);
  const mayUseFetch = runtime === "isolate" && grants.network.length > 0 && GLOBAL_FETCH.test(code);
  return {
    ...(mayUseFetch ? await withGlobalFetch(bundler, code, sourceMap) : { code, sourceMap }),
    sources,
  };
}

/** Has the isolate install `fetch`, and turns each `await` into a `then`: see sandbox/guest/current-job.ts. */
async function withGlobalFetch(
  { transform }: typeof esbuild,
  code: string,
  sourceMap: string,
): Promise<Omit<Bundle, "sources">> {
  const installing = code.replace(BANNER, '(async (__installFetch) => { "use strict"; __installFetch();');
  const mapUrl = `data:application/json;base64,${Buffer.from(sourceMap).toString("base64")}`;
  const lowered = await transform(`${installing}\n//# sourceMappingURL=${mapUrl}`, {
    target: "es2024",
    supported: { "async-await": false },
    sourcemap: "external",
    sourcesContent: false,
  });
  return { code: lowered.code, sourceMap: lowered.map };
}

/** An import must not be a way to read data that no grant covers. */
function isOutOfReach(source: string, toolsFolder: string, home: string): boolean {
  if (source.includes(`${sep}node_modules${sep}`)) return false;
  const isCode = /\.[cm]?[jt]sx?$/.test(source);
  if (isWithin(home, source)) return dirname(source) === home || !isWithin(toolsFolder, source);
  return !isCode && !isWithin(toolsFolder, source);
}

function describe({ text, location }: esbuild.Message, entry: string): string {
  if (!location || location.file === "<stdin>") {
    return `${entry}: ${text.includes('"execute"') ? "must export a function named execute" : text}`;
  }
  const missing = /^Could not resolve "(.*)"/.exec(text)?.[1];
  const hint =
    missing && isBuiltin(missing) ? ". An isolate has no Node modules: use ctx, or set runtime: worker" : "";
  return `${resolve(dirname(entry), location.file)}:${location.line}: ${text}${hint}`;
}

/** Ends the bundler's process, which holds tens of megabytes; the next bundle starts it again. */
export const releaseBundler = async (): Promise<void> => bundler?.stop();
