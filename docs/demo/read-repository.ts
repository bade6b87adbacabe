import type { SearchResult } from "toolward/tool";
import { type Demo, heading } from "./demo.ts";

export async function readRepository(demo: Demo, workspace: string): Promise<void> {
  heading(`An agent with $0.40 reads ${workspace}, through isolates`);
  const agent = await demo.agent({ name: "reader", profile: "supervised", max_cost: 0.4, workspace });
  await agent.call("fs.list", { limit: 5 });
  const search = (pattern: string) => agent.call<SearchResult>("fs.search", { pattern, limit: 3 });
  const match =
    (await search("\\b(class|function|def|fn|func) \\w+")).output.matches[0] ??
    (await search("\\w")).output.matches[0];
  if (!match) throw new Error(`${workspace} has no text to read`);
  const { output } = await agent.call<{ content: string }>("fs.read", {
    path: match.path,
    line: match.line,
    limit: 40,
  });

  heading("It is refused an unsafe tool, and a tool that would run outside the sandbox");
  await agent.call("demo.wipe", {}, "denied");
  await agent.call("demo.hostname", {}, "denied");

  heading("A flaky call is retried, and each attempt is paid for");
  await agent.call("demo.lookup", {});

  heading("An external call waits for a person");
  const parked = await agent.call("demo.notify", { text: `I have read ${match.path}` }, "awaiting_approval");
  await demo.cli("approvals");
  await demo.cli("approve", parked.approval ?? "");
  await agent.follow(parked);

  heading("It spends until its budget runs out");
  const summarize = () => agent.call("demo.summarize", { text: output.content }, "succeeded", "denied");
  while ((await summarize()).state === "succeeded");
  await agent.client.call("plan.close", { id: agent.plan });
}
