import { test } from "vitest";
import { startProxy } from "../models/proxy.ts";
import { expectBounds, list } from "./bound.ts";

test("a request asks for only so many replies and tools, so that each is held for and seen by rules", async () => {
  const { ask } = await (await startProxy()).agent();
  async function accepted(body) {
    const { status, text } = await ask("chat", { limit: 16, body });
    if (status !== 200) throw new Error(text);
  }
  await expectBounds([
    ["model_replies", (n) => accepted({ n }), "more than # replies"],
    [
      "model_provider_tools",
      (n) => accepted({ tools: list(n, (at) => ({ type: `t${at}` })) }),
      "more than # kinds",
    ],
  ]);
});
