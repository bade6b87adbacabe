// A daemon at which a wrapped program has used two models, and lost one reply.
import { startDaemon } from "./daemon.ts";
import { startProvider } from "./provider.ts";
import { scratch } from "./system.ts";

export const ODD_MODEL = 'odd"\\<b>model';

const PROGRAM = `
  for (const [model, stream] of [["plain", false], ["plain", true], [process.argv[1], true]])
    await fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", {
      method: "POST",
      headers: { "x-api-key": process.env.ANTHROPIC_API_KEY },
      body: JSON.stringify({ model, stream, max_tokens: 1000, messages: [] }),
    }).then((reply) => reply.text()).catch(() => {});`;

/** `plain` has cost $0.003 a request. The odd model has cost its hold, which is $0.01. */
export async function startAfterModelUse() {
  const raw = {
    input_tokens: 100,
    output_tokens: 200,
    cache_read_input_tokens: 5000,
    cache_creation_input_tokens: 200,
  };
  const provider = await startProvider((turn) => {
    if (turn.body.model === "plain") return turn.answer({ usage: { raw } });
    turn.write(turn.eventsOf().slice(0, 2));
    turn.response.end();
  });
  const model_prices = {
    plain: { input: 1, output: 10, cache_read: 0.1, cache_write: 2 },
    [ODD_MODEL]: { input: 0, output: 10 },
  };
  const daemon = await startDaemon({ config: { models: provider.models, model_prices } });
  await provider.setKey(daemon);
  const command = [process.execPath, "--input-type=module", "-e", PROGRAM, ODD_MODEL];
  await daemon.cli(["wrap", "--", ...command], { cwd: scratch() });
  const [plan] = (await daemon.call("plan.list")).plans;
  return { daemon, plan };
}
