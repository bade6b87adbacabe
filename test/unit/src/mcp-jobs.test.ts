import { expect, test } from "vitest";
import { AgentJobs } from "../../../src/mcp/jobs.ts";

test("a session's record of its jobs takes no room ahead, since the daemon keeps one for each token at /mcp", () => {
  const before = process.memoryUsage().arrayBuffers;
  const records = Array.from({ length: 1000 }, () => new AgentJobs(undefined, () => undefined));
  expect((process.memoryUsage().arrayBuffers - before) / records.length).toBeLessThan(1024);
});
