import { EventEmitter } from "node:events";
import { type Stats, statSync, unwatchFile, watchFile } from "node:fs";
import type { Logger } from "pino";
import { describeFault, messageOf, RequestError } from "../base/errors.ts";
import { type ConfigChanges, compareConfigs, takeOver } from "../config/changes.ts";
import { type Config, loadConfig } from "../config/config.ts";
import { UserDocument } from "../config/document.ts";
import { missingProfilesOf } from "../config/tiers.ts";
import type { ConfigView } from "../protocol/config.ts";
import type { Store } from "../store/store.ts";

/** Polling follows a link, a save by rename and a file that does not exist yet, where a watch would lose it. */
const POLL_MS = 200;
/** Longer than a poll, so that a file which is still being written is not read. */
const SETTLE_MS = 300;

/** Keeps the running config in step with its file. It emits `reloaded` once the new settings hold. */
export class ConfigReloader extends EventEmitter<{ reloaded: [changed: string[]] }> {
  readonly #file: string;
  readonly #config: Config;
  readonly #store: Store;
  readonly #log: Logger;
  #view: ConfigView = { needs_restart: [] };
  #last: Promise<unknown> = Promise.resolve();
  #settling: NodeJS.Timeout | undefined;

  constructor(file: string, config: Config, store: Store, log: Logger) {
    super();
    this.#file = file;
    this.#config = config;
    this.#store = store;
    this.#log = log;
  }

  /** How the file differs from what is running. */
  get view(): ConfigView {
    return this.#view;
  }

  /** Throws if the file is refused, and then changes nothing. */
  reload(wasAsked = true): Promise<ConfigChanges> {
    const reloading = this.#last.then(() => this.#reload(wasAsked));
    this.#last = reloading.catch((error) => this.#noteRefusal(messageOf(error)));
    return reloading;
  }

  watch(): void {
    watchFile(this.#file, { interval: POLL_MS }, this.#reloadSoon);
    // The file may have been saved while the daemon started.
    this.#reloadSoon();
  }

  async close(): Promise<void> {
    unwatchFile(this.#file, this.#reloadSoon);
    clearTimeout(this.#settling);
    await this.#last;
  }

  readonly #reloadSoon = (): void => {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => this.reload(false).catch(() => {}), SETTLE_MS);
  };

  async #reload(wasAsked: boolean): Promise<ConfigChanges> {
    const before = this.#stat();
    const next = loadConfig(this.#file);
    const after = this.#stat();
    // It was saved again while it was read, so what was read may be half of it.
    if (!wasAsked && (after?.ctimeMs !== before?.ctimeMs || after?.size !== before?.size)) {
      this.#reloadSoon();
      return { changed: [], needs_restart: this.#view.needs_restart };
    }
    const changes = compareConfigs(this.#config, next);
    const { changed, needs_restart } = changes;
    // A save that failed, or a file that was moved away, must not lift the caps.
    if (!wasAsked && changed.length > 0 && !before?.size) {
      const message = `${this.#file} is empty or gone. To go on with the defaults: toolward config reload`;
      throw new RequestError("invalid_params", message);
    }
    this.#assertProfilesExist(next);
    const isNews = changed.length > 0 || `${needs_restart}` !== `${this.#view.needs_restart}`;
    // Only names are recorded, since a value may be a secret.
    if (isNews)
      await this.#store.commit((tx) => tx.audit.append("config.reloaded", {}, { context: { ...changes } }));
    this.#view = { needs_restart };
    if (isNews) this.#log.info(changes, "the config was read again");
    if (changed.length === 0) return changes;
    takeOver(this.#config, next);
    this.emit("reloaded", changed);
    return changes;
  }

  #stat(): Stats | undefined {
    return statSync(this.#file, { throwIfNoEntry: false });
  }

  /** One that was already missing when the daemon started holds no other change back. */
  #assertProfilesExist(next: Config): void {
    const { definitions } = this.#store.profiles;
    const before = missingProfilesOf(this.#config, definitions).map(describeFault);
    const faults = missingProfilesOf(next, definitions).filter((it) => !before.includes(describeFault(it)));
    if (faults.length > 0) throw new UserDocument(this.#file).refuse(faults);
  }

  #noteRefusal(problem: string): void {
    if (problem === this.#view.problem) return;
    this.#view = { ...this.#view, problem };
    this.#log.warn(`the config was refused, and the running one stays: ${problem}`);
    // The problem may quote a secret, so it stays out of the audit log and the webhook.
    const reason = "config.yaml was refused, and the running settings stay. To see why: toolward status";
    this.#store.note("config.refused", {}, { result: "warning", reason });
  }
}
