import { realpathSync } from "node:fs";
import { unescape as percentDecoded } from "node:querystring";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type Login, netrcLogin, netrcPath } from "./netrc.ts";
import type { Route, Routes } from "./routes.ts";
import { absolutePath, picked, readText, type Table, tableOf, textOf } from "./user-files.ts";

export interface Credential extends Route {
  origin: string;
  /** The value of the `authorization` header. */
  header: string;
}

export const base64 = (text: string): string => Buffer.from(text).toString("base64");
export const basicHeader = ({ user, password }: Login): string => `Basic ${base64(`${user}:${password}`)}`;

export function webUrl(text: unknown): URL | undefined {
  const url = URL.parse(textOf(text) ?? "");
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

export const folderOf = ({ pathname }: URL): string => pathname.replace(/\/?$/, "/");

/** What the user's settings say for one family of package managers, with the credentials set apart. */
export class ManagerSettings {
  readonly registries: URL[] = [];
  readonly credentials: Credential[] = [];
  /** Indexes on this machine, by their real paths. */
  readonly local_paths: string[] = [];
  /** The files that these settings came from. They may hold credentials. */
  readonly read_files: string[] = [];
  /** Texts that hold the certificates of the user's own authorities, and perhaps more than those. */
  readonly ca_texts: string[] = [];
  /** The variables and the files of HOME that give a jail these settings. They hold no credential. */
  readonly env: Record<string, string> = {};
  readonly home_files: Record<string, string> = {};
  /** What a jail gets in place of some of `home_files`, because the user's own file is broken. */
  readonly broken_files: Record<string, string> = {};
  readonly #usesNetrc: boolean;

  constructor(usesNetrc: boolean) {
    this.#usesNetrc = usesNetrc;
  }

  read(path: string): string {
    const text = readText(path);
    if (text) this.read_files.push(path);
    return text;
  }

  /**
   * If the file is broken, so is the jail's file `inJail`. The manager then stops, as it does outside, where without
   * its settings it would install from the public registry. The parser's message is left out: it may quote a token.
   */
  readTable(path: string, parse: (text: string) => unknown, inJail: string): Table {
    try {
      return tableOf(parse(this.read(path)));
    } catch {
      this.broken_files[inJail] = `Toolward: could not parse ${path}: mend it, and start a new plan\n`;
      return {};
    }
  }

  passVariables(names: string[]): void {
    Object.assign(this.env, picked(process.env, names));
  }

  addCaFile(value: unknown): void {
    const path = absolutePath(value);
    if (!path) return;
    const text = readText(path);
    this.ca_texts.push(text);
    if (text.includes("PRIVATE KEY")) this.read_files.push(path);
  }

  addDefault(url: string): void {
    this.registries.push(new URL(url));
  }

  addCredential(registry: URL, routes: Routes, header: string): void {
    // Node throws on a header with other characters, and its error would reach the jail.
    if (!/^[ -~]+$/.test(header)) return;
    for (const route of routes(folderOf(registry))) {
      this.credentials.push({ ...route, origin: registry.origin, header });
    }
  }

  /**
   * Notes a registry's URL or local path, and returns it as a jail may see it. Undefined if it is neither.
   * `header` counts only if the URL has no user in it, and .netrc only if there is no `header` either.
   */
  addLocation(value: unknown, routes: Routes, header?: string): string | undefined {
    const url = webUrl(value);
    if (!url) return this.#addLocalPath(value);
    const { username, password } = url;
    const written =
      username || password
        ? { user: percentDecoded(username), password: percentDecoded(password) }
        : undefined;
    const netrc = this.#usesNetrc && !header ? this.read(netrcPath()) : "";
    const login = written ?? netrcLogin(netrc, url.hostname);
    const authorization = login ? basicHeader(login) : header;
    const bare = new URL(url.origin + url.pathname);
    this.registries.push(bare);
    if (authorization) this.addCredential(bare, routes, authorization);
    return bare.href;
  }

  #addLocalPath(value: unknown): string | undefined {
    const isUrl = textOf(value)?.startsWith("file:");
    try {
      const path = isUrl ? fileURLToPath(value as string) : absolutePath(value);
      // A relative path means a folder of the project, which the jail has anyway.
      if (!path) return textOf(value)?.match(/^[\w./-]+$/)?.[0];
      const real = realpathSync(path);
      this.local_paths.push(real);
      return isUrl ? pathToFileURL(real).href : real;
    } catch {
      // The manager then says that the path is missing, where leaving it out would send it to the public registry.
      return textOf(value)?.match(/^(file:\/\/)?[~/].*/)?.[0];
    }
  }
}
