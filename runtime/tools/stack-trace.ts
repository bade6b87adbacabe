import { SourceMap } from "node:module";
import type { Failure } from "../../sandbox/contract/outcome.ts";

const FRAME = /^\s*at (?:async )?(?:(.*?) \()?(\S+?):(\d+):(\d+)\)?$/;

/** Rewrites failures so that they point at the tool's own files and lines, and at nothing of Toolward's. */
export function failureMapper(bundleUrl: string, sourceMap: string): (failure: Failure) => Failure {
  let map: SourceMap | undefined;
  return (failure) => {
    if (!failure.stack) return failure;
    map ??= new SourceMap(JSON.parse(sourceMap));
    const frames: { place: string; name: string | undefined }[] = [];
    for (const text of failure.stack.split("\n")) {
      const [, name, url, line, column] = FRAME.exec(text) ?? [];
      if (url !== bundleUrl) continue;
      const origin = map.findEntry(Number(line) - 1, Number(column) - 1);
      if (!("originalSource" in origin) || origin.originalSource === "<stdin>") continue;
      const file = origin.originalSource.replace(/^.*node_modules\//, "node_modules/");
      frames.push({ place: `${file}:${origin.originalLine + 1}:${origin.originalColumn + 1}`, name });
    }
    const own = frames.find(({ place }) => !place.startsWith("node_modules/")) ?? frames[0];
    return {
      ...failure,
      message: own ? `${failure.message} (at ${own.place})` : failure.message,
      stack:
        frames.map(({ place, name }) => (name ? `at ${name} (${place})` : `at ${place}`)).join("\n") ||
        undefined,
    };
  };
}
