// The supervisor's page in a real browser, for one test.
import axe from "axe-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { launchChromium } from "./browser.ts";

// A browser on top of a daemon is slow on a loaded machine.
vi.setConfig({ testTimeout: 180_000 });

/** The tests of one file share a browser. Each has its own context, and so its own storage. */
let browser = null;
afterAll(async () => (await browser)?.close());

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 844 };
/** Options of `openPage`, for a page that can be tapped. */
export const ON_PHONE = { viewport: PHONE, hasTouch: true };
const ALL_LOOKS = [
  ["light", DESKTOP],
  ["dark", PHONE],
  ["dark", DESKTOP],
  ["light", PHONE],
];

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
  const context = await (await browser).newContext({ viewport: DESKTOP, ...options });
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
    /** Presses a button's key, and again if the button had just then moved, and so took no press. */
    async shortcut(key, name) {
      const button = page.getByRole("button", { name, disabled: false });
      do {
        await button.evaluate((it) => {
          const note = () => Object.assign(window, { wasTaken: it.ariaDisabled === "false" });
          addEventListener("keydown", note, { capture: true, once: true });
        });
        await page.keyboard.press(key);
      } while (!(await page.evaluate("wasTaken")));
    },
    /** Presses a button that asks for confirmation, and then confirms in the dialog. */
    async confirm(name, within = page) {
      await within.getByRole("button", { name, exact: true }).click();
      await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
    },
  });
}

async function axeFaults(page) {
  if (await page.evaluate("!window.axe")) await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

const TOO_WIDE = `[document.documentElement.scrollWidth > innerWidth && "the page scrolls sideways",
  ...[...document.querySelectorAll("main :is(button, a, input, select)")]
    .filter((it) => it.getBoundingClientRect().right > innerWidth).map((it) => "cut off: " + it.outerHTML),
].filter(Boolean)`;

/**
 * Expects that axe finds nothing at all in what the page shows, and that every control fits: light on a desktop
 * and dark on a phone. With SCREENSHOTS set to a folder, it does so in all four ways, and saves a picture of each.
 */
export async function expectAccessible(page, name = "page") {
  const folder = process.env.SCREENSHOTS;
  const before = page.viewportSize();
  const faults = [];
  await page.locator(".loading").first().waitFor({ state: "detached" });
  for (const [colorScheme, size] of folder ? ALL_LOOKS : ALL_LOOKS.slice(0, 2)) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    // A chart takes its new size in the next frame.
    await page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
    const look = `${name.replace(/\W+/g, "-")}-${colorScheme}-${size.width}`;
    const found = await axeFaults(page);
    faults.push(...[...found, ...(await page.evaluate(TOO_WIDE))].map((fault) => `${look}: ${fault}`));
    if (folder) await page.screenshot({ path: `${folder}/${look}.png` });
  }
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(before);
  expect(faults).toEqual([]);
}
