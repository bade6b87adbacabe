// `npm run bench [-- [--scale FRACTION] SUITE...]`. Both sides of every ratio are measured in this run.
import { cpus } from "node:os";
import { callSuite, releaseSuite } from "./call.ts";
import { cliSuite } from "./cli.ts";
import { codingSuite } from "./coding/session.ts";
import { crowdSuite } from "./crowd.ts";
import { firstCallSuite } from "./first-call.ts";
import { jailSuite } from "./jail.ts";
import { longRunSuite } from "./long-run.ts";
import { manyFilesSuite } from "./many-files.ts";
import { mcpSuite } from "./mcp.ts";
import { verdicts } from "./measure.ts";
import { memorySuite } from "./memory.ts";
import { modelsSuite } from "./models.ts";
import { ASKED_SUITES, SCALE } from "./options.ts";
import { pageStreamSuite, pageSuite } from "./page.ts";
import { parallelSuite } from "./parallel.ts";
import { policySuite } from "./policy.ts";
import { proxySuite } from "./proxy.ts";
import { reviewSuite } from "./review.ts";
import { stageSuite } from "./stage.ts";
import { tokensSuite } from "./tokens.ts";
import { toolListingSuite } from "./tool-listing.ts";
import { wrapSuite } from "./wrap.ts";

const SUITES: Record<string, () => Promise<void>> = {
  coding: codingSuite,
  call: callSuite,
  release: releaseSuite,
  "first-call": firstCallSuite,
  parallel: parallelSuite,
  crowd: crowdSuite,
  cli: cliSuite,
  memory: memorySuite,
  "long-run": longRunSuite,
  policy: policySuite,
  page: pageSuite,
  "page-stream": pageStreamSuite,
  review: reviewSuite,
  stage: stageSuite,
  "many-files": manyFilesSuite,
  mcp: mcpSuite,
  "tool-listing": toolListingSuite,
  tokens: tokensSuite,
  proxy: proxySuite,
  models: modelsSuite,
  jail: jailSuite,
  wrap: wrapSuite,
};

const asked = (ASKED_SUITES.length > 0 ? ASKED_SUITES : Object.keys(SUITES)).map((name) => {
  const suite = SUITES[name];
  if (!suite)
    throw new Error(`There is no suite "${name}". The suites are: ${Object.keys(SUITES).join(", ")}`);
  return { name, suite };
});

const machine = `Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`;
const heading =
  SCALE === 1
    ? machine
    : `${machine}\n\nSCALED RUN: long histories and waits are ${SCALE} of their full size.`;
console.log(heading);

const rows = [["suite", "measure", "figure", "target", "result"], Array(5).fill("---")];
for (const { name, suite } of asked) {
  console.log(`\n## ${name}\n`);
  const start = performance.now();
  // One broken suite must not cost the figures of the others.
  await suite().catch((error: unknown) => {
    console.error(error);
    verdicts.push({ what: "the suite did not finish", value: "", target: "", result: "FAILED" });
    process.exitCode = 1;
  });
  console.log(`\nThe suite took ${Math.round((performance.now() - start) / 1000)} s.`);
  for (const { what, value, target, result } of verdicts.splice(0))
    rows.push([name, what, value, target, result]);
}

console.log(`\n## Summary\n\n${heading}\n`);
for (const cells of rows) console.log(`| ${cells.join(" | ")} |`);
