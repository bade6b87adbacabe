import { expect, test } from "vitest";
import { WRAP_PORT } from "../../../runtime/jails/network/program-network.ts";
import { PROVIDER_KEY, startProvider } from "../../support/provider.ts";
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

test("what earlier runs have left in a client's home does not count against a later plan's quota", async () => {
  const { wrap } = await startWrapping({}, { config: { max_stage_mb: 20 } });
  const grow = (name, mb, wait_s) =>
    wrap(["--", "codex"], {
      env: withStandIns(),
      stdin: `head -c ${mb}M /dev/urandom > $CODEX_HOME/${name}; sleep ${wait_s}`,
    });
  for (const name of ["first", "second"]) expect((await grow(name, 14, 2)).code).toBe(0);
  expect((await grow("third", 30, 50)).stderr).toContain("max_stage_mb");
});
