import { expect, test } from "vitest";
import { CHROMIUM } from "../../support/browser.ts";
import { startInWorkspace } from "../../support/workspace.ts";

test("Chromium runs in the jail", async () => {
  const { agent } = await startInWorkspace({});
  const page = "data:text/html,<script>document.write(6*7)</script>";
  // Chromium itself refuses root its sandbox.
  const flags = process.getuid() === 0 ? "--headless --no-sandbox" : "--headless";
  expect(await agent.shell(`${CHROMIUM} ${flags} --dump-dom '${page}' 2>/dev/null`)).toContain("<body>42");
});
