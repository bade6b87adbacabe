// This test mostly waits, so it has a file of its own, which runs beside the others.
import { expect, test } from "vitest";
import { scratch } from "../support/system.ts";
import { tool, writeTool } from "../support/tools.ts";
import { CLIENTS } from "./clients.ts";
import { approveNext, startConversation } from "./conversation.ts";
import { repository } from "./repositories.ts";
import { showing } from "./results.ts";

// A call is answered as pending after 45 seconds, so the clients wait side by side.
test("each client shows a parked call as pending, its result once it is approved, and a refusal", async () => {
  const tools = scratch();
  const output = { type: "object", required: ["to"] };
  writeTool(tools, "deploy", tool({ effect: "external", requires_approval: true, cost: 3, output }));
  const conversations = [];
  for (const client of CLIENTS)
    conversations.push(await startConversation(client, repository(), { tools: [tools] }));

  await Promise.all(
    conversations.map(async (conversation, index) => {
      const { name } = CLIENTS[index];
      const show = showing(conversation);
      const pending = await show("deploy", { to: "staging" });
      const [, input] =
        /pending: it waits for a person.*Call toolward_wait with (\{.*?\})/.exec(pending) ?? [];
      expect(input, `${name}: ${pending}`).toBeDefined();
      await approveNext(conversation);
      expect(await show("toolward_wait", JSON.parse(input)), name).toBe('{"to":"staging"}');

      // The manual's cap of $5 has no room for a second call.
      const refusal = await conversation.call("deploy", { to: "production" });
      const { jobs } = (await conversation.toolward("job", "list", "--json")).json;
      expect(
        jobs.map(({ state }) => state),
        name,
      ).toEqual(["denied", "succeeded"]);
      expect(jobs[0].error.code).toBe("budget_exceeded");
      expect(refusal.replaceAll("\\", ""), name).toContain(jobs[0].error.message);
    }),
  );
});
