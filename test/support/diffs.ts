import { mcpClient, textOf } from "./mcp.ts";

/** Has the agent ask to apply, and gives its plan as the diff, the approval, the report and the MCP tool show it. */
export async function everyViewOf(daemon, agent) {
  await agent.call("plan.apply", { id: agent.id });
  const mcp = await mcpClient(daemon, "2.x", { token: agent.session.token });
  const printed = async (...args) => (await daemon.cli(args)).stdout;
  const texts = [
    await printed("plan", "diff", agent.id),
    await printed("approvals"),
    await printed("report"),
    textOf(await mcp.call("toolward_diff")),
  ];
  return { texts, mcp, printed };
}
