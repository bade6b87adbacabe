// Times the supervisor's page in Chromium: with a long log, and under a flood of events.
import { setTimeout as sleep } from "node:timers/promises";
import type { Browser, Page } from "playwright-core";
import { pageLink } from "../src/text/page-link.ts";
import { launchChromium } from "../test/support/browser.ts";
import { ECHO_INPUT } from "./call.ts";
import { type Daemon, startDaemon } from "./daemon.ts";
import { compare, counted, figure, median, quantile, ratio, repeat, timed } from "./measure.ts";
import { scaled } from "./options.ts";

/** Log lines per call. With its admission and its end, a call then makes twenty events. */
const LINES = 18;
const EVENTS_PER_S = 2000;
const FLOOD_S = 40;
const LONG_LOG_EVENTS = scaled(1_000_000);
/** For each view, a selector that matches once it has its data. */
const LOADED = {
  inbox: ".all-clear",
  overview: ".shell:has(canvas):not(:has(.loading))",
  sessions: "main table",
  plans: ".plan-list",
  plan: ".step-head",
  report: ".report-section",
  audit: ".event",
};

type View = keyof typeof LOADED;

export async function logIn(browser: Browser, { operator, url }: Daemon): Promise<Page> {
  const page = await browser.newPage();
  await page.goto(pageLink(url, (await operator.call("ui.link")).code));
  await page.waitForSelector(LOADED.inbox);
  return page;
}

export const leave = (page: Page) => page.goto(new URL("/healthz", page.url()).href);

/** Gives the plan that has made the events. */
async function fill(daemon: Daemon, events: number): Promise<string> {
  const agent = await daemon.agent();
  await repeat(events / (LINES + 2), () => agent.run("chatter", { lines: LINES }));
  return agent.plan;
}

/** The time from navigation to the first frame that shows the data, by the page's own clock. */
async function load(page: Page, view: View, plan: string): Promise<number> {
  const path = view === "plan" ? `plans/${plan}` : view;
  await page.evaluate(`history.replaceState(null, "", "#/${path}")`);
  await page.reload({ waitUntil: "commit" });
  return page.evaluate(`new Promise(function look(resolve) {
    if (document.querySelector(${JSON.stringify(LOADED[view])})) resolve(performance.now());
    else requestAnimationFrame(() => look(resolve));
  })`);
}

export async function pageSuite(): Promise<void> {
  await using small = await startDaemon();
  await using large = await startDaemon();
  await using browser = await launchChromium();
  const [few, many] = [await logIn(browser, small), await logIn(browser, large)];
  // Leave the page while the log is filled, so that it does not receive all those events.
  await leave(many);
  const [shortPlan, longPlan] = [await fill(small, 1000), await fill(large, LONG_LOG_EVENTS)];
  figure("events in the long log", await large.head(), "");
  figure("summing them, once, if the daemon has had no quiet moment", await timed(large.sumEvents), "ms");
  await many.goto(new URL("/", many.url()).href);

  for (const view of Object.keys(LOADED) as View[]) {
    const times = await compare({
      few: () => load(few, view, shortPlan),
      many: () => load(many, view, longPlan),
    });
    figure(`${view}, 1,000 events`, times.few, "ms");
    figure(`${view}, ${counted(LONG_LOG_EVENTS)} events`, times.many, "ms");
    ratio(`${view}: ${counted(LONG_LOG_EVENTS)} events / 1,000`, times.many / times.few, "≤", 1.5);
  }
}

export async function pageStreamSuite(): Promise<void> {
  await using daemon = await startDaemon();
  await using browser = await launchChromium();
  const page = await logIn(browser, daemon);
  const devtools = await page.context().newCDPSession(page);
  const agent = await daemon.agent();
  async function heapMb(): Promise<number> {
    await devtools.send("HeapProfiler.collectGarbage");
    const { usedSize, embedderHeapUsedSize } = await devtools.send("Runtime.getHeapUsage");
    return (usedSize + embedderHeapUsedSize) / 2 ** 20;
  }

  // The audit view is the worst case: every event changes it.
  await page.getByRole("link", { name: "Audit" }).click();
  const [start, first] = [performance.now(), await daemon.head()];
  const elapsed_s = (): number => (performance.now() - start) / 1000;
  const flood = (async () => {
    for (let calls = 0; elapsed_s() < FLOOD_S; await sleep(5)) {
      const due = Math.floor((elapsed_s() * EVENTS_PER_S) / 2) - calls;
      calls += due;
      await Promise.all(Array.from({ length: due }, () => agent.run("echo", ECHO_INPUT)));
    }
  })();

  const delays: number[] = [];
  const heaps: number[] = [];
  for (const quarter of [1, 2, 3, 4]) {
    while (elapsed_s() < (FLOOD_S * quarter) / 4 - 0.5) {
      const pressed = performance.now();
      await page.keyboard.press("Shift");
      await page.evaluate("new Promise(requestAnimationFrame)");
      delays.push(performance.now() - pressed);
      await sleep(70);
    }
    heaps.push(await heapMb());
  }
  await flood;
  const [last, ended] = [await daemon.head(), performance.now()];
  figure("events", (last - first) / elapsed_s(), "a second");
  await page.waitForFunction((seq) => Number(document.querySelector(".seq")?.textContent) >= seq, last);
  figure("the last event is on the page after", performance.now() - ended, "ms");
  figure("from a key to the next frame, median", median(delays), "ms");
  figure("99th percentile", quantile(delays, 0.99), "ms");
  for (const [index, mb] of heaps.entries())
    figure(`heap and DOM after ${((index + 1) * FLOOD_S) / 4} s`, mb, "MB");
  ratio("memory at the end / at half time", (heaps[3] ?? 0) / (heaps[1] ?? 0), "≤", 1.2);
}
