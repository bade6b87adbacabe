// Times the opening of a plan's review in Chromium: of an install with real edits, beside one of two edits.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { launchChromium } from "../test/support/browser.ts";
import { type Daemon, scratchFolder, startDaemon } from "./daemon.ts";
import { generating } from "./many-files.ts";
import { compare, counted, figure, ratio, setUp } from "./measure.ts";
import { leave, logIn } from "./page.ts";

const FOLDED_FILES = 25_000;
const REAL_FILES = 200;
const FILE_LINES = 150;
/** Three edits in each file. */
const EDITING = "sed -i '20s/input/given/; 70s/input/given/; 120s/input/given/' src/*/*.ts";

/**
 * Resolves with the page's own clock, once the tree and a screen of lines are drawn, and a press on a tick has shown its
 * effect in a frame.
 */
const OPENED = `(async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const until = async (holds) => { while (!holds()) await frame(); };
  const isOnScreen = (it) => it.getBoundingClientRect().top < innerHeight;
  const isFull = (list) => list.ariaBusy === "false" || list.getBoundingClientRect().bottom > innerHeight;
  await until(() => document.querySelector(".tree input") && document.querySelector(".line.added") &&
    isFull(document.querySelector(".changes")) &&
    ![...document.querySelectorAll(".loading, .line-block:empty")].some(isOnScreen));
  await frame();
  document.querySelector(".change input").click();
  await until(() => document.querySelector(".tree input:checked"));
  await frame();
  return performance.now();
})()`;

async function planWith(daemon: Daemon, workspace: string, real: number, folded: number) {
  for (let n = 0; n < real; n++) {
    const folder = join(workspace, "src", `part${Math.floor(n / 10)}`);
    const line = (_: unknown, at: number) =>
      `export const step${at} = (input: number) => input * ${n + at};\n`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${n}.ts`), Array.from({ length: FILE_LINES }, line).join(""));
  }
  writeFileSync(join(workspace, ".gitignore"), "node_modules\n");
  const commit =
    "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first";
  execFileSync("sh", ["-c", commit], { cwd: workspace });
  const agent = await daemon.agent({ workspace, profile: "full-auto" });
  const command = folded > 0 ? `${EDITING} && ${generating(folded)}` : EDITING;
  await agent.run("shell.exec", { command, timeout_ms: 600_000 });
  const { changed_files } = await daemon.operator.call("plan.get", { id: agent.plan });
  if (changed_files !== real + folded) throw new Error(`The plan changes ${changed_files} files.`);
  let edits = 0;
  return {
    id: agent.plan,
    edit: () =>
      agent.run("fs.edit", { path: "src/part0/file0.ts", old: "step0 =", new: `step0 = /* ${edits++} */` }),
  };
}

async function open(page: Page, plan: string): Promise<number> {
  await page.goto(new URL(`/#/plans/${plan}/changes`, page.url()).href, { waitUntil: "commit" });
  const opened_ms = await page.evaluate<number>(OPENED);
  // What the page loads afterwards must not count to the next measure, and an open page would fetch the next edit.
  await page.waitForSelector(".changes[aria-busy=false]");
  await leave(page);
  return opened_ms;
}

export async function reviewSuite(): Promise<void> {
  setUp(
    "From navigation until the tree and the first screen of changes are drawn, and a press on a tick has shown its effect.",
  );
  await using daemon = await startDaemon();
  await using browser = await launchChromium();
  using smallFolder = scratchFolder();
  using largeFolder = scratchFolder();
  const small = await planWith(daemon, smallFolder.path, 2, 0);
  const large = await planWith(daemon, largeFolder.path, REAL_FILES, FOLDED_FILES);
  const page = await logIn(browser, daemon);
  await leave(page);
  const title = `${counted(FOLDED_FILES)} folded and ${REAL_FILES} real files`;

  for (const [when, isEdited] of [
    ["first, after an edit", true],
    ["again", false],
  ] as const) {
    const measure = async (plan: typeof small): Promise<number> => {
      if (isEdited) await plan.edit();
      return open(page, plan.id);
    };
    const times = await compare({ few: () => measure(small), many: () => measure(large) });
    figure(`opened ${when}: two files`, times.few, "ms");
    figure(`opened ${when}: ${title}`, times.many, "ms");
    ratio(`review opened ${when}: ${title} / two files`, times.many / times.few, "≤", 2);
  }
}
