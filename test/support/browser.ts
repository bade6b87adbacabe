// The system's own browsers, for the page's tests and its benchmark.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const onPath = (...names) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

export const CHROMIUM = onPath("chromium", "chromium-browser");
export const FIREFOX = onPath("firefox-esr", "firefox");

const FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"];

export async function launchChromium() {
  if (!CHROMIUM) throw new Error("There is no chromium on PATH. On Debian: apt-get install chromium");
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: CHROMIUM, args: FLAGS.map((flag) => `--disable-${flag}`) });
}

/** What Firefox would still fetch or report by itself, after the preferences that Puppeteer sets. */
const QUIET_FIREFOX = {
  "app.normandy.enabled": false,
  "browser.region.network.url": "",
  "browser.region.update.enabled": false,
  "browser.topsites.contile.enabled": false,
  "datareporting.usage.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.blocklist.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "network.captive-portal-service.enabled": false,
  // No name is looked up, so nothing that this list misses can leave the machine. The daemon has an address.
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "toolkit.telemetry.server": "",
  "toolkit.telemetry.unified": false,
};

/** Puppeteer drives it, since Playwright sends commands that Debian's Firefox does not know. */
export async function launchFirefox() {
  if (!FIREFOX) throw new Error("There is no firefox on PATH. On Debian: apt-get install firefox-esr");
  const { launch } = await import("puppeteer-core");
  return launch({
    browser: "firefox",
    executablePath: FIREFOX,
    extraPrefsFirefox: QUIET_FIREFOX,
    timeout: 120_000,
    // Without it, a release build ignores the preference that turns its remote settings off.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
  });
}
