import { join } from "node:path";
import type { ContentsRequest, ContentsSource, JailContents } from "./contents.ts";
import { gitContents } from "./git.ts";
import { nodeProxyWarning } from "./node-proxy-warning.ts";
import { packageCaches } from "./package-caches.ts";
import { packageSettings } from "./package-settings.ts";
import { systemContents } from "./system.ts";
import { toolchainContents } from "./toolchains.ts";

/** Where two sources set one variable or link, the later one wins. */
const SOURCES: Record<string, ContentsSource> = {
  node: nodeProxyWarning,
  system: systemContents,
  toolchains: toolchainContents,
  caches: packageCaches,
  packages: packageSettings,
  git: gitContents,
};

export async function gatherContents(request: ContentsRequest): Promise<JailContents> {
  const parts = await Promise.all(
    Object.entries(SOURCES).map(([name, source]) =>
      source({ ...request, folder: join(request.folder, name) }),
    ),
  );
  const merged = (field: Exclude<keyof JailContents, "paths">): Record<string, string> =>
    Object.assign({}, ...parts.map((part) => part[field]));
  return {
    paths: parts.flatMap(({ paths }) => paths ?? []),
    links: merged("links"),
    env: { ...merged("env"), ...request.settings.env },
    home_files: merged("home_files"),
    home_links: merged("home_links"),
  };
}
