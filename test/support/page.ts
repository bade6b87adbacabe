// The supervisor's page in a real browser, for one test.
import axe from "axe-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { launchChromium } from "./browser.ts";

// A browser on top of a daemon is slow on a loaded machine.
vi.setConfig({ testTimeout: 180_000 });

/** The tests of one file share a browser. Each has its own context, and so its own storage. */
let browser = null;
afterAll(async () => (await browser)?.close());

export const originOf = (daemon) => `http://127.0.0.1:${daemon.port}`;

export async function linkTo(daemon) {
  return `${originOf(daemon)}/#login=${(await daemon.call("ui.link")).code}`;
}

/**
 * Opens the page and logs in.
 * An uncaught error, a CSP violation or a request to another origin fails the test.
 */
export async function openPage(daemon, { link = undefined, ...options } = {}) {
  browser ??= launchChromium();
  const context = await (await browser).newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const origin = originOf(daemon);
  const faults = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().includes(origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(link ?? (await linkTo(daemon)));
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  return Object.assign(page, {
    go: (path) => page.goto(`${origin}/#/${path}`),
    sees: (text) => page.getByText(text).first().waitFor(),
    button: (name) => page.getByRole("button", { name }),
    /** Presses a button that asks for confirmation, and then confirms in the dialog. */
    async confirm(name, within = page) {
      await within.getByRole("button", { name, exact: true }).click();
      await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
    },
  });
}

export async function seriousFaults(page) {
  if (await page.evaluate("!window.axe")) await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}
