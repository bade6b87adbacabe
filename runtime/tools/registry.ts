import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, join, sep } from "node:path";
import type { FSWatcher } from "chokidar";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { UserDocument } from "../config/document.ts";
import { releaseBundler } from "./bundle.ts";
import { readTool } from "./read.ts";
import { existsIn, type LoadedTool, MANIFEST_FILE, makeTool } from "./tool.ts";

export interface BrokenTool {
  folder: string;
  /** The name that it meant to have, as far as can be told. */
  name: string;
  message: string;
}

export interface RegistryEvents {
  loaded(tool: LoadedTool): void;
  broken(problem: BrokenTool): void;
  removed(name: string): void;
  error(error: unknown): void;
}

/** How long to wait for further changes: editors save in several steps, and checkouts change many files. */
const SETTLE_MS = 75;
const isBroken = (entry: LoadedTool | BrokenTool): entry is BrokenTool => "message" in entry;
const isSkipped = (name: string): boolean => name === "node_modules" || name.startsWith(".");

function isToolFolder(folder: string): boolean {
  return [MANIFEST_FILE, "tool.yml"].some((file) => existsSync(join(folder, file)));
}

/** The tools in a tools folder. A folder with code and no manifest may be shared code, and is left alone. */
export function toolFoldersIn(root: string): string[] {
  if (isToolFolder(root)) return [root];
  const names = existsSync(root) ? readdirSync(root).filter((name) => !isSkipped(name)) : [];
  return names
    .sort()
    .map((name) => join(root, name))
    .filter(isToolFolder)
    .map((folder) => realpathSync(folder));
}

/** The tools that can be called, kept in step with their folders. */
export class ToolRegistry {
  readonly #roots: string[];
  readonly #home: string;
  readonly #builtIn: LoadedTool[];
  #byFolder = new Map<string, LoadedTool | BrokenTool>();
  #byName = new Map<string, LoadedTool>();
  #broken: BrokenTool[] = [];
  readonly #offered = new Map<string, LoadedTool[]>();
  readonly #unlisted = new Map<string, (name: string) => LoadedTool | undefined>();
  #revision = randomUUID();
  readonly #listeners = new Set<() => void>();
  #watcher: FSWatcher | undefined;
  #settling: NodeJS.Timeout | undefined;
  #loading = Promise.resolve();

  /** Where two tools have one name, a built-in one wins, and then the earlier root's. */
  constructor(roots: string[], home: string, builtIn: LoadedTool[] = []) {
    this.#builtIn = builtIn;
    this.#roots = roots;
    this.#home = home;
  }

  get tools(): LoadedTool[] {
    return [...this.#byName.values()];
  }

  get broken(): BrokenTool[] {
    return this.#broken;
  }

  find(name: string): LoadedTool | undefined {
    return this.#byName.get(name) ?? this.#unlisted.get(name.split(".")[0] ?? "")?.(name);
  }

  /** The tools of a session with this workspace. Other projects' tools do not exist for it. */
  toolsIn(workspace: string | null): LoadedTool[] {
    return this.tools.filter((tool) => existsIn(tool, workspace));
  }

  findIn(workspace: string | null, name: string): LoadedTool | undefined {
    const tool = this.find(name);
    return tool && existsIn(tool, workspace) ? tool : undefined;
  }

  /** Adds tools named `PREFIX.…` that are found by name, and are in no list. A listed tool of the same name wins. */
  addUnlisted(prefix: string, find: (name: string) => LoadedTool | undefined): void {
    this.#unlisted.set(prefix, find);
  }

  /** Changes whenever the tools change. */
  get revision(): string {
    return this.#revision;
  }

  /** Returns a function that removes the listener. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Replaces the tools of an MCP server. Where a name is taken by a tool from a folder, that one wins. */
  offer(server: string, tools: LoadedTool[]): void {
    this.#offered.set(server, tools);
    this.#index([...this.#byFolder.values()]);
  }

  /** Loads what is new or broken, and what is made from a file in `changed`. */
  async load(changed: string[] = []): Promise<void> {
    const folders = [...new Set(this.#roots.flatMap(toolFoldersIn))].filter(
      (folder) => !this.#builtIn.some((tool) => tool.folder === folder),
    );
    const isStale = ({ folder, sources }: LoadedTool): boolean =>
      changed.some((file) => isWithin(folder, file) || sources.includes(file));
    const entries = await Promise.all(
      folders.map(async (folder, index): Promise<LoadedTool | BrokenTool> => {
        const known = this.#byFolder.get(folder);
        if (known && !isBroken(known) && !isStale(known)) return known;
        try {
          if (index >= LIMITS.tools) throw new Error(`${folder}: there are more than ${LIMITS.tools} tools`);
          const { checks, ...bundled } = await readTool(folder, this.#home);
          const tool = makeTool(bundled, checks);
          return known && !isBroken(known) && known.version === tool.version ? known : tool;
        } catch (error) {
          return { folder, name: intendedName(folder), message: messageOf(error) };
        }
      }),
    );
    await releaseBundler();
    this.#index(entries);
    this.#watchSharedFiles();
  }

  /** Loads every tool, and from then on reloads them as their files change. */
  async start(events: RegistryEvents): Promise<void> {
    const changed = new Set<string>();
    const onChange = (file: string): void => {
      changed.add(existsSync(file) ? realpathSync(file) : file);
      clearTimeout(this.#settling);
      this.#settling = setTimeout(() => {
        const files = [...changed];
        changed.clear();
        this.#loading = this.#loading.then(() => this.#reload(files, events)).catch(events.error);
      }, SETTLE_MS);
    };
    // The watch begins first, so that no edit falls between the two.
    if (this.#roots.length > 0) {
      const { watch } = await import("chokidar");
      const ignored = (path: string): boolean =>
        isSkipped(basename(path)) && !this.#roots.some((root) => isWithin(path, root));
      const watcher = watch(this.#roots, { ignoreInitial: true, ignored });
      this.#watcher = watcher.on("error", events.error).on("all", (_, file) => onChange(file));
      await new Promise<void>((resolve) => watcher.once("ready", resolve));
    }
    this.#loading = this.#loading.then(() => this.load());
    await this.#loading;
    for (const problem of this.#broken) events.broken(problem);
  }

  async close(): Promise<void> {
    await this.#watcher?.close();
    clearTimeout(this.#settling);
    await this.#loading;
  }

  async #reload(changed: string[], events: RegistryEvents): Promise<void> {
    const [tools, broken] = [this.#byName, this.#broken];
    await this.load(changed);
    for (const tool of this.tools) if (tools.get(tool.manifest.name) !== tool) events.loaded(tool);
    for (const name of tools.keys()) if (!this.#byName.has(name)) events.removed(name);
    for (const problem of this.#broken)
      if (!broken.some((it) => it.message === problem.message)) events.broken(problem);
  }

  /** Also watches the files that tools import from outside the tools folders, but not packages. */
  #watchSharedFiles(): void {
    const isCovered = (file: string): boolean =>
      file.split(sep).includes("node_modules") || this.#roots.some((root) => isWithin(root, file));
    const files = new Set(this.tools.flatMap(({ sources }) => sources.filter((file) => !isCovered(file))));
    // Adding to a closed watcher would open it again.
    if (files.size > 0 && !this.#watcher?.closed) this.#watcher?.add([...files]);
  }

  #index(entries: (LoadedTool | BrokenTool)[]): void {
    this.#byFolder = new Map(entries.map((entry) => [entry.folder, entry]));
    const before = this.#byName;
    this.#byName = new Map();
    this.#broken = entries.filter(isBroken);
    for (const tool of [...this.#builtIn, ...entries, ...[...this.#offered.values()].flat()]) {
      if (isBroken(tool)) continue;
      const { name } = tool.manifest;
      const first = this.#byName.get(name);
      if (!first) this.#byName.set(name, tool);
      else
        this.#broken.push({
          folder: tool.folder,
          name,
          message: `${tool.folder}: the name ${name} is taken by ${first.folder}`,
        });
    }
    if (
      before.size === this.#byName.size &&
      this.tools.every((tool) => before.get(tool.manifest.name) === tool)
    )
      return;
    this.#revision = randomUUID();
    for (const listener of this.#listeners) listener();
  }
}

function intendedName(folder: string): string {
  try {
    const { name } = new UserDocument(join(folder, MANIFEST_FILE)).value as { name?: unknown };
    return typeof name === "string" ? name : basename(folder);
  } catch {
    return basename(folder);
  }
}
