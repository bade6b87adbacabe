import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../../runtime/config/config.ts";
import { openDatabase } from "../../../runtime/store/engine/database.ts";
import { Store } from "../../../runtime/store/store.ts";
import { ConfigReloader } from "../../../runtime/upkeep/config-reloader.ts";
import { scratch } from "../../support/system.ts";

const TEXT = "max_daily_cost: 5";
/** Each save empties the file first, as most editors' saves in place do. */
const SAVE_FOR_EVER = `const { parentPort, workerData } = require("worker_threads");
  parentPort.postMessage("saving");
  for (;;) require("fs").writeFileSync(workerData, "${TEXT}");`;

test("a file that is read in the middle of a save lifts no cap", async () => {
  const home = scratch({ "config.yaml": TEXT });
  const file = join(home, "config.yaml");
  const [config, db] = [loadConfig(file), openDatabase(join(home, "toolward.db"))];
  const reloader = new ConfigReloader(file, config, new Store(db, () => {}), pino({ enabled: false }));
  const editor = new Worker(SAVE_FOR_EVER, { eval: true, workerData: file });
  onTestFinished(async () => {
    await Promise.all([editor.terminate(), reloader.close()]);
    await new Promise(setImmediate);
    db.close();
  });
  await once(editor, "message");
  for (let reads = 0; reads < 1000; reads++) {
    await reloader.reload(false).catch(() => {});
    expect(config.max_daily_cost).toBe(5);
  }
});
