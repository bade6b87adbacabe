import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { removeFolder } from "../files/disk/disk.ts";
import type { Jail, Launcher } from "./launcher.ts";

/** The folder of the jails that belong to no plan. A crash can leave some there. */
export const temporaryJailsIn = (home: string): string => join(home, "jails");

/** A jail that belongs to no plan. Nothing of it is left once it is disposed of. */
export class TemporaryJail implements AsyncDisposable {
  readonly jail: Jail;
  readonly folder: string;

  private constructor(jail: Jail, folder: string) {
    this.jail = jail;
    this.folder = folder;
  }

  /** `home` is the Toolward home. */
  static async open(launcher: Launcher, home: string, workspace?: string): Promise<TemporaryJail> {
    mkdirSync(temporaryJailsIn(home), { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(temporaryJailsIn(home), "jail-"));
    try {
      return new TemporaryJail(await launcher.open({ folder, workspace }), folder);
    } catch (error) {
      await removeFolder(folder);
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.jail.close();
    await removeFolder(this.folder);
  }
}
