import { appendFileSync, globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WRAP_PORT } from "../../../runtime/jails/network/program-network.ts";
import { PROVIDER_KEY, startProvider } from "../../support/provider.ts";
import { scratch } from "../../support/system.ts";
import { withStandIns } from "../agents/stand-in.ts";
import { startWrapping } from "./wrapping.ts";

test("a known client's summary names an assumed price, and how to keep the conversation", async () => {
  const provider = await startProvider((turn) =>
    turn.answer({ usage: { input: 10, output: turn.body.max_output_tokens } }),
  );
  const { wrap } = await startWrapping();
  const env = withStandIns({ OPENAI_API_KEY: PROVIDER_KEY, OPENAI_BASE_URL: provider.url });
  const stdin = `while :; do
    curl -s -o /dev/null -H "authorization: Bearer $OPENAI_API_KEY" -d '{"model":"gpt-6.3-astra"}' 127.0.0.1:${WRAP_PORT}/models/openai/v1/responses
  done`;
  const { stderr } = await wrap(["--max-cost", "0.10", "--", "codex"], { env, stdin });
  expect(stderr).toMatch(/its cap was spent.*No price is known for gpt-6\.3-astra, so it is charged as /s);
  expect(stderr).toContain("-- codex\nTo keep its conversation, give codex: resume --last");
});

test("what a run adds to its client's home counts against the quota, and what earlier runs left there does not", async () => {
  const { daemon, wrap } = await startWrapping({}, { config: { max_stage_mb: 20 } });
  const run = (stdin) => wrap(["--", "codex"], { env: withStandIns(), stdin });
  expect((await run("head -c 30M /dev/urandom > $CODEX_HOME/large; sleep 50")).stderr).toContain(
    "max_stage_mb",
  );

  const [large] = globSync(`${daemon.home}/clients/**/large`);
  writeFileSync(large, Buffer.alloc(30 << 20, 1));
  // The daemon measures a plan when the disk has lost as much as its quota, to whomever.
  const elsewhere = join(scratch(), "file");
  const filling = setInterval(() => appendFileSync(elsewhere, Buffer.alloc(8 << 20, 1)), 200);
  expect((await run("sleep 2").finally(() => clearInterval(filling))).code).toBe(0);
});
