import type { Logger } from "pino";
import type { Config } from "../../runtime/config/config.ts";
import type { Store } from "../../runtime/store/store.ts";
import type { ConfigReloader } from "../../runtime/upkeep/config-reloader.ts";
import { startWebhook } from "../notify/webhook.ts";

/** Runs the webhook of the config, and replaces it when that changes. A notice that was not yet delivered goes to the new one. */
export async function startConfiguredWebhook(
  { store, config, configReloader }: { store: Store; config: Config; configReloader: ConfigReloader },
  log: Logger,
  page: string,
): Promise<AsyncDisposable> {
  let running: Disposable = await startWebhook(store, log, config.webhook, page);
  let replacing = Promise.resolve();
  const replace = async (): Promise<void> => {
    running[Symbol.dispose]();
    running = await startWebhook(store, log, config.webhook, page);
  };
  const onReload = (changed: string[]): void => {
    if (changed.includes("webhook"))
      replacing = replacing.then(replace).catch((err) => log.error({ err }, "the webhook has stopped"));
  };
  configReloader.on("reloaded", onReload);
  return {
    async [Symbol.asyncDispose]() {
      configReloader.off("reloaded", onReload);
      await replacing;
      running[Symbol.dispose]();
    },
  };
}
